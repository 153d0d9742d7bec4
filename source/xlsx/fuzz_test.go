package xlsx

import (
	"encoding/xml"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/text/arena"
	"github.com/flatfeed/flatfeed/source/internal/readtest"
)

// FuzzSheet holds that no sheet panics, and that each either fails or gives the same rows, however it is cut.
func FuzzSheet(f *testing.F) {
	f.Add(`<row r="200"><c r="A200" t="s"><v>0</v></c><c s="1"><f>x</f><v>1.5</v></c></row><row r="201"/><row><c t="e"><v>#N/A</v></c></row>`, `<si><r><t>a</t></r></si>`)
	f.Add(`<row r="300"><c t="inlineStr"><is><t>&amp;<![CDATA[<row r="1">]]>_x000D_</t></is></c></row><!-- --><?x ?><row r="301"><c t="d"><v>10:00:00</v></c></row>`, `<si/>`)
	f.Fuzz(func(t *testing.T, rows, shared string) {
		book := zipped{content: file{rows: padding + rows, shared: shared}.zip()}
		got := readtest.Read(book)
		for _, size := range []int{1, 50} {
			other := readtest.Run(t.Context(), etl.Pipeline{Source: book, ChunkSize: size})
			require.Equal(t, got.Err == nil, other.Err == nil, "%v, and in chunks of %d %v", got.Err, size, other.Err)
			require.Equal(t, got.Rows, other.Rows)
		}
		if got.Err != nil {
			require.NotContains(t, got.Err.Error(), "panic")
		}
	})
}

// FuzzText holds an element's text to what encoding/xml makes of it.
func FuzzText(f *testing.F) {
	f.Add("a&amp;&#x41;&#66;\r\n\r<![CDATA[<&\r]]><!-- c --><?p i?>")
	f.Fuzz(func(t *testing.T, inside string) {
		s := scanner{text: "<t>" + inside + "</t>"}
		require.Equal(t, opening, s.tag())
		got, found := s.content()
		var want struct {
			Text  string     `xml:",chardata"`
			Inner string     `xml:",innerxml"`
			Any   []struct{} `xml:",any"`
		}
		if xml.Unmarshal([]byte(s.text), &want) != nil || want.Inner != inside || len(want.Any) > 0 {
			return
		}
		// Unlike XML itself, that library takes declarations anywhere, and references to halves of characters.
		if found != closing && (regexp.MustCompile(`<![^-[]`).MatchString(inside) || strings.Contains(want.Text, "\ufffd")) {
			return
		}
		require.Equal(t, closing, found)
		require.Equal(t, want.Text, got)
	})
}

func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"-0.0", "1.10", "100.", "1E+20", "0.30000000000000004", "123456789012345678.00"} {
		f.Add(seed)
	}
	plain := regexp.MustCompile(`^(0|-?[1-9]\d*|-?(0|[1-9]\d*)\.\d*[1-9])$`)
	f.Fuzz(func(t *testing.T, stored string) {
		text, ok := plainNumber(stored, new(arena.Arena))
		want, err := strconv.ParseFloat(stored, 64)
		if !ok || math.IsInf(want, 0) {
			return
		}
		require.NoError(t, err)
		require.Regexp(t, plain, text)
		got, _ := strconv.ParseFloat(text, 64)
		require.InDelta(t, want, got, math.Abs(want)*1e-14)
	})
}
