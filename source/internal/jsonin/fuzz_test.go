package jsonin_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/readtest"
)

var seeds = []string{
	`{"a":"x\n\u00e9\ud83d\ude00\\","b":{"c":-1.5e+3,"d":null}}`, `{ "a" : [ 1, {"k":"]}\""} ], "z":true }`,
	`{"a":1},{"a":2} , 3,"},{"`, `{"b":{"c":"0123456789 {[\\\" 0123456789"}}`, `{"a":"\ud800"}`, "{\"a\":1}\n{\"a\":",
}

// deep has no say in what is valid.
var deep = source.Limit(source.Limits{Depth: 10_000})

// expected returns the cell that encoding/json has for the key a, if nothing else could take its place.
func expected(object []byte) (cell string, known bool) {
	var members map[string]json.RawMessage
	if json.Unmarshal(object, &members) != nil || members == nil || !utf8.Valid(object) || bytes.Count(object, []byte(`"a"`)) != 1 {
		return "", false
	}
	raw, has := members["a"]
	if !has || bytes.Contains(object, []byte(`\u0061`)) {
		return "", false
	}
	if json.Unmarshal(raw, &cell) == nil {
		return cell, !strings.ContainsAny(cell, "\x00\ufffd")
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, raw)
	return compact.String(), true
}

// FuzzArray holds that a document loads exactly if encoding/json takes it, with the same values, however it is cut.
func FuzzArray(f *testing.F) {
	for _, seed := range seeds {
		f.Add(seed, `{"x":[1,"}",{}],"y":null}`)
	}
	// The first object keeps the header from failing, and the others put the items past the sample.
	start := `[{"a":0}` + strings.Repeat(",{}", 100) + ","
	f.Fuzz(func(t *testing.T, items, sibling string) {
		array := start + items + "]"
		got, same := readtest.AnyHow(source.Text(array, source.As("json"), deep), "a")
		require.True(t, same, got.Err)
		var want []json.RawMessage
		require.Equal(t, json.Unmarshal([]byte(array), &want) == nil, got.Err == nil, got.Err)
		require.Len(t, got.Rows, len(want))
		for i, item := range want {
			if cell, known := expected(item); known {
				require.Equal(t, fmt.Sprint(i+1, ":", cell), got.Rows[i])
			}
		}

		document := `{"first":` + sibling + `,"rows":[{"a":1}],"last":` + sibling + "}"
		if err := readtest.Read(source.Text(document, source.As("json"), source.JSONPath("rows"), deep), "a").Err; json.Valid([]byte(sibling)) {
			require.NoError(t, err)
		} else if !json.Valid([]byte(document)) {
			require.Error(t, err)
			require.NotContains(t, err.Error(), "panic")
		}
	})
}

// FuzzLines holds that a line is malformed exactly if encoding/json finds no object in it.
func FuzzLines(f *testing.F) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		if strings.Contains(body, "reject_") {
			return
		}
		text := `{"a":0}` + "\n" + body
		got, same := readtest.AnyHow(source.Text(text, source.As("jsonl"), deep), "a")
		require.True(t, same, got.Err)
		require.NoError(t, got.Err)
		rows := got.Rows
		for i, line := range strings.Split(text, "\n") {
			if line = strings.Trim(line, " \t\r"); line == "" {
				continue
			}
			require.NotEmpty(t, rows)
			require.Equal(t, !json.Valid([]byte(line)) || line[0] != '{', rows[0] == fmt.Sprint(i+1, "!MALFORMED_ROW"), rows[0])
			if cell, known := expected([]byte(line)); known {
				require.Equal(t, fmt.Sprint(i+1, ":", cell), rows[0])
			}
			rows = rows[1:]
		}
		require.Empty(t, rows)

		if made := readtest.Read(source.Text(text, source.As("jsonl"), deep)); made.Err == nil {
			require.Equal(t, got.Read, made.Read)
		} else {
			require.ErrorContains(t, made.Err, "not UTF-8")
		}
	})
}

// FuzzObjects holds that objects which follow each other give the same however they are cut, and load if encoding/json takes them.
func FuzzObjects(f *testing.F) {
	for _, seed := range seeds {
		f.Add(seed+"\n"+seed+seed, true)
		f.Add(seed+" "+seed, false)
	}
	f.Fuzz(checkObjects)
}

func checkObjects(t *testing.T, body string, spread bool) {
	text := `{"a":0}` + "\n" + strings.Repeat("{}\n", 100) + body
	if spread {
		text = "{\n" + text[1:]
	}
	got, same := readtest.AnyHow(source.Text(text, source.As("json"), deep), "a")
	require.True(t, same, "%q: %v", body, got.Err)
	decoder := json.NewDecoder(strings.NewReader(text))
	var count int64
	for ; strings.Trim(text[decoder.InputOffset():], " \t\r\n") != ""; count++ {
		var object json.RawMessage
		if decoder.Decode(&object) != nil || object[0] != '{' {
			require.True(t, got.Err != nil || got.Rejected > 0, "%q", body)
			return
		}
	}
	require.NoError(t, got.Err)
	require.Equal(t, count, got.Read, "%q", body)
}

func TestRandomObjectsAreCutAlike(t *testing.T) {
	pieces := []string{`{"a":1}`, "{\n\"a\":\"}\"\n}", `{"a":[{"b":2}]}`, "\n", "\n", "\r\n", " ", `{"a":`, "}", `"`, ",", `\`, "x"}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 300 {
		var body strings.Builder
		for range random.IntN(12) {
			body.WriteString(pieces[random.IntN(7+i%2*6)])
		}
		checkObjects(t, body.String(), i%4 < 2)
	}
}
