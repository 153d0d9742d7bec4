package definition_test

import (
	"encoding/csv"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/definition"
	"github.com/flatfeed/flatfeed/etl/job"
)

// infer proposes a definition for a file, and holds it to loading every row.
func (h *host) infer(name, content string) (proposal definition.Proposal, table job.Table, rows []string) {
	h.t.Helper()
	h.put(name, content)
	proposal, err := definition.Infer(h.t.Context(), definition.Sample{Path: name}, h.Options)
	require.NoError(h.t, err)
	load, rows := h.run(proposal.Text)
	require.Equal(h.t, load.Read, load.Created, proposal.Text)
	require.Empty(h.t, append(load.MissingColumns, load.IgnoredColumns...), proposal.Text)
	return proposal, h.parse(proposal.Text).Job.Tables[load.Table], rows
}

func column(header string, values []string) string {
	var b strings.Builder
	w := csv.NewWriter(&b)
	_ = w.Write([]string{"id", header})
	for i, value := range values {
		_ = w.Write([]string{fmt.Sprint(i), value})
	}
	w.Flush()
	return b.String()
}

func TestInferTypes(t *testing.T) {
	for _, c := range []struct {
		header, values string
		kind           etl.Type
		// stored is empty where values stay as they are.
		stored, note string
	}{
		{values: "1|-20||0", kind: etl.Integer},
		{values: "1|00420", note: "leading zeros"},
		{values: "+32470123456|1", note: "+"},
		{values: "4111111111111111", note: "long"},
		{values: "-0"}, {values: "1E5|2E3"}, {values: "4.82101E+14", note: "no one way of writing numbers"}, {values: "01.5"}, {values: "1.|.5"}, {values: "-|N/A"},
		{header: "Zip code", values: "75001", note: "no quantity"},
		{values: "$1,200.50|-$5|7", kind: etl.Decimal, stored: "1200.5|-5|7", note: "in $"},
		{values: "+ $73|- $1.50|($2)", kind: etl.Decimal, stored: "73|-1.5|-2"},
		{values: "1.200,50\u00a0€|-5\u00a0€", kind: etl.Decimal, stored: "1200.5|-5"},
		{values: "12 kg|7kg", kind: etl.Integer, stored: "12|7"},
		{values: "12 kg|7 g", note: "different units"}, {values: "12 kg|7", note: "lacks the kg"}, {values: "$5|€5", note: "different units"},
		{values: "1.200 kg", note: "would take off its kg"}, {values: "5m|7m"}, {values: "007 kg"},
		{values: "+1.50|-2", kind: etl.Decimal, stored: "1.5|-2"},
		{header: "zip", values: "2134|75001", note: `{pad: {width: 5, with: "0"}}`},
		{values: "1|N/A", note: "null_values"},
		{values: "1.5|2|-0.125", kind: etl.Decimal},
		{values: "12345678901234567890.123", kind: etl.Decimal},
		{values: "2.5e-3|1.5", kind: etl.Float, stored: "0.0025|1.5"},
		{values: "1,50|20", kind: etl.Decimal, stored: "1.5|20"},
		{values: "1.234|1.234,5", kind: etl.Decimal, stored: "1234|1234.5"},
		{values: "1,234|1,234,567", kind: etl.Integer, stored: "1234|1234567"},
		{values: "1 234,5|7", kind: etl.Decimal, stored: "1234.5|7"},
		{values: "1.234|0.234", kind: etl.Decimal},
		{values: "1.234|12.500|7", note: "ambiguous"},
		{values: "1,234", note: "ambiguous"},
		{values: "1,5|1.5"}, {values: "192.168.100.200|10.100.100.100"}, {values: "470 123 456"},
		{values: "Yes|no", kind: etl.Boolean, stored: "true|false"},
		{values: "NO|NO"}, {values: "F|F"}, {values: "Y|F"},
		{values: "2024-02-29", kind: etl.Date}, {values: "2023-02-29"},
		{values: "2024-01-01T10:00:00+01:00|2024-01-02", kind: etl.DateTime, stored: "2024-01-01 09:00:00|2024-01-02 00:00:00"},
		{values: "1/2/1990|25/03/1990|1990-04-05", kind: etl.Date, stored: "1990-02-01|1990-03-25|1990-04-05"},
		{values: "3/15/2024 1:05 PM|3/1/2024", kind: etl.DateTime, stored: "2024-03-15 13:05:00|2024-03-01 00:00:00"},
		{values: "5 Mar 2024|1 May 2024", kind: etl.Date, stored: "2024-03-05|2024-05-01"},
		{header: "OrderDate", values: "20240315", kind: etl.Date, stored: "2024-03-15"},
		{values: "20240315", kind: etl.Integer},
		{values: "01/02/1990|03/04/1990", note: "day and month are ambiguous"},
		{values: "25.03.90", note: "two digits"},
		{values: "25/03/1990|03/25/1990", note: "fits its values up to line 3"},
		{values: "1|2|unknown", note: "on line 4 is no number"},
		{values: "12.5%|7%", kind: etl.Decimal, stored: "0.125|0.07", note: "stored as 0.5"},
		{values: "7,00-|(1.012,50)|3,10", kind: etl.Decimal, stored: "-7|-1012.5|3.1"},
		{values: "(7.00)|3.10", kind: etl.Decimal, stored: "-7|3.1"},
		{values: "(1)|1990-", note: "may not mean a negative"},
		{values: "3 février 2024|15 AOÛT 2024", kind: etl.Date, stored: "2024-02-03|2024-08-15"},
		{values: "3. März 2024", kind: etl.Date, stored: "2024-03-03"},
		{values: "2024-03-15T14:30:59.9999999Z", kind: etl.DateTime, stored: "2024-03-15 14:31:00", note: "rounded"},
		{header: "created_at", values: "1710513000", kind: etl.DateTime, stored: "2024-03-15 14:30:00"},
		{header: "Timestamp", values: "1710513000000", kind: etl.DateTime, stored: "2024-03-15 14:30:00"},
		{header: "Date", values: "45366", kind: etl.Date, stored: "2024-03-15"},
		{values: "1710513000|45366", kind: etl.Integer},
	} {
		t.Run(c.header+c.values, func(t *testing.T) {
			proposal, table, rows := newHost(t).infer("t.csv", column(c.header+"v"[min(len(c.header), 1):], strings.Split(c.values, "|")))
			for i := range rows {
				_, rows[i], _ = strings.Cut(rows[i], "|")
			}
			if c.stored == "" {
				c.stored = c.values
			}
			assert.Equal(t, c.stored, strings.Join(rows, "|"))
			assert.Equal(t, c.kind, table.Columns[1].Type)
			assert.Contains(t, strings.Join(strings.Fields(strings.ReplaceAll(proposal.Text, "#", "")), " "), c.note)
			if c.note == "ambiguous" {
				assert.Len(t, proposal.Doubts, 1)
			}
		})
	}
}

func TestInferReadsToTheEnd(t *testing.T) {
	var b strings.Builder
	b.WriteString("id,n,day\n")
	for i := range 70_000 {
		fmt.Fprintf(&b, "%d,%d,01/02/2024\n", i, i%7)
	}
	_, table, _ := newHost(t).infer("t.csv", b.String()+"5,007,01/13/2024\n")
	assert.Empty(t, table.Key)
	assert.Equal(t, []etl.Type{"", etl.Date}, []etl.Type{table.Columns[1].Type, table.Columns[2].Type})
}

func TestInferKey(t *testing.T) {
	for content, key := range map[string][]string{
		"name,id\nAda,7\nBen,3":               {"id"},
		"Order No,qty\n7,1\n007,1":            {"order_no"},
		"country,name\nBE,Belgium\nFR,France": {"country"},
		"id,name\n1,Ada\n,Ben":                nil,
		"order_id,product_id\n1,7\n1,8":       nil,
		"name,age\nAda,36\nBen,41":            nil,
		"amount,name\n50,Ada\n20,Ben":         nil,
		",name\n0,Ada\n1,Ben":                 nil,
		"at,n\n10:00,1\n10:01,1":              nil,
		"id,name":                             nil,
		"No,text\n1,Rent\n2,Power":            nil,
		"Line,text\n10,Rent\n20,Power":        nil,
		"row_id,text\n1,Rent\n2,Power":        nil,
	} {
		_, table, _ := newHost(t).infer("t.csv", content)
		assert.Equal(t, key, table.Key, content)
	}
}

func TestInferAwkwardFiles(t *testing.T) {
	const plain = "a,b\n1,x\n"
	for _, c := range []struct{ name, content, row string }{
		{"$yyyy {x} {{var:y}} #1: 'a'.csv", plain, "1|x"},
		{"in ${HOME}/.hidden.csv", plain, "1|x"},
		{"flatfeed_ledger.tmp", plain, "1|x"},
		{"2024.csv", plain, "1|x"},
		{"t.csv", "Price (€),\"a: \"\"b\"\"\nc\",#,null,{x},Tel,tel,__index__\n1,2,3,4,5,6,7,8\n", "1|2|3|4|5|6|7|8"},
		{"t.csv", "Report\n\n;\"a\nb\";c;c\n1;2;x;y\n3;4;x;y\n", "1|2|x|y"},
		{"t.csv", ",city,\n0,Ghent,\n1,Lyon,x\n", "0|Ghent|"},
		{"t.csv", "a b,a_b,ab\n1,2,3\n", "1|2|3"},
		{"t.csv", strings.Repeat("é", 40) + ",b\n1,x\n", "1|x"},
		{"t.csv", "name\nAda\n", "Ada"},
		{"t.jsonl", `{"Pet": {"type": "cat"}, "n": 1.234}` + "\n" + `{"late": [1]}`, "cat|1.234|"},
	} {
		t.Run(c.name+c.content, func(t *testing.T) {
			if strings.Contains(c.name, ":") && os.PathSeparator != '/' {
				t.Skip("no file has such a name here")
			}
			_, _, rows := newHost(t).infer(c.name, c.content)
			assert.Equal(t, c.row, rows[0])
		})
	}
}

func TestInferNamesTheTableAfterTheFile(t *testing.T) {
	h := newHost(t)
	for _, name := range []string{"Sales 2024-03-01.csv", "sales.parquet", "sales.txt.bak.1"} {
		h.put(name, "a,b\n1,x\n")
		proposal, err := definition.Infer(t.Context(), definition.Sample{Path: name, Format: "csv"}, h.Options)
		require.NoError(t, err)
		assert.Contains(t, h.parse(proposal.Text).Job.Tables, "sales", name)
	}
}

func TestInferAvoidsPostgreSQLsOwnColumns(t *testing.T) {
	_, table, rows := newHost(t).infer("t.csv", "xmin,ymin\n1,2\n")
	assert.Equal(t, []string{"xmin_", "ymin", "1|2"}, []string{table.Columns[0].Name, table.Columns[1].Name, rows[0]})
}

func TestInferSaysWhatItCannotSettle(t *testing.T) {
	for content, doubt := range map[string]string{"a,b\n1,Zo\xeb\n2,x\n": "encoding", "a,b\n1,2\n3\n4,5\n": "line 3", "1,Ada\n2,Ben\n": "no header", "a,b\n1,2\n3,4\nEND\n": "trailer"} {
		h := newHost(t)
		h.put("t.csv", content)
		proposal, err := definition.Infer(t.Context(), definition.Sample{Path: "t.csv"}, h.Options)
		require.NoError(t, err)
		assert.Contains(t, fmt.Sprint(proposal.Doubts), doubt)
		h.parse(proposal.Text)
	}
}

func TestInferFindsTheTable(t *testing.T) {
	const head, body = "day,payee,amount\n", "2024-03-01,Bakery,10.00\n2024-03-02,Garage,20.00\n2024-03-03,Books,5.50\n"
	const first = "2024-03-01|Bakery|10"
	for _, c := range []struct{ content, setting, first string }{
		{body, "header: false", first},
		{head + ",,[EUR]\n" + body, "header_rows: 2", first},
		{head + body + ",Total,35.50\n", "skip_lines", first},
		{head + body + "\"\",\"Total\",\"35.50\"\n", "skip_lines", first},
		{"Account,1\n\n" + head + body + ",,35.50\n\nSource: the accounts office\n", "skip_lines", first},
		{strings.ReplaceAll(head+body+"\nClosing balance,,35.50\n", "\n", ",\n"), "skip_lines", first},
		{"H,20240331\n" + body + "T,3\n", "skip_rows: 1", first},
		{"Statement,,\nAccount,1,\n" + body, "header: false", first},
		{head + body + ",,35.50\n\nOther accounts\nmonth,kind,sum\n" + strings.Repeat(body, 20), "stop_at", first},
		{head + "Posted this month\n" + body, "skip_lines", first},
		{"H,20240331\nD,Ann,1\nD,Bo,2\nD,Cy,3\nT,3\n", "only_lines", "D|Ann|1"},
		{"HDR;20240331;x\nD;Ann;1\nD;Bo;2\nD;Cy;3\nTRL;3;\n", "only_lines", "D|Ann|1"},
		{"01|20240331\n10|7\n20|7|A|2\n20|7|B|3\n10|8\n20|8|A|1\n99|5\n", "only_lines", "20|7|A|2"},
		{head + body + "\nOther accounts\nmonth,kind,sum\n" + strings.Repeat(body, 20), "stop_at", first},
		{strings.ReplaceAll(head+body, ",", "~"), `separator: "~"`, first},
		{head + strings.Replace(body, "Garage", `Tyres\, oil`, 1), "escape", first},
		{"n\ttitle\tyear\n7\t\"Untitled\t1990\n8\tPlain\t1991\n9\tThe 12\"\t1992\n", "quote: none", `7|"Untitled|1990`},
		{"n,town,note\n7,Ghent,new\n8,Lyon\n9,Porto\n", "short_rows", "7|Ghent|new"},
		{"n,town,note\n7,Ghent\n8,Lyon\n9,Porto\n", "short_rows", "7|Ghent|"},
		{"123   Ghent        1234\n124   Lyon          895\n125   Porto          10\n", "fixed", "123|Ghent|1234"},
	} {
		t.Run(c.setting, func(t *testing.T) {
			proposal, _, rows := newHost(t).infer("t.csv", c.content)
			assert.Contains(t, proposal.Text[strings.Index(proposal.Text, "files:"):], c.setting)
			assert.NotEmpty(t, proposal.Doubts)
			require.Len(t, rows, 3)
			assert.Equal(t, c.first, rows[0])
		})
	}
}

func TestInferHidesNoBrokenRow(t *testing.T) {
	const rows = "2024-03-01,Bakery,10.00\n2024-03-02,Garage,20.00\n2024-03-03,Books,5.50\n"
	for setting, content := range map[string]string{
		"only_lines:":       "BE,Ann,1\nBE,Bo,2\nFR,3\n",
		"short_rows: true":  "day,payee,amount\n" + rows + ",see the bill\n" + rows + ",and the next\n" + rows,
		"{short_rows":       "day,payee,amount\n" + rows + strings.Repeat("2024-03-04,Savings\n", 5),
		"short_rows:":       "day,payee,amount\n" + rows + "12.00,3\n14.00,5\n" + rows,
		"\n    skip_lines:": "day,payee,amount\n" + rows + "\nSavings,,\n" + rows,
		"skip_rows:":        "2024-02-28,Tyres, oil,99.00\n" + rows + rows,
	} {
		h := newHost(t)
		h.put("t.csv", content)
		proposal, err := definition.Infer(t.Context(), definition.Sample{Path: "t.csv"}, h.Options)
		require.NoError(t, err)
		assert.NotContains(t, proposal.Text, setting)
		assert.Contains(t, fmt.Sprint(proposal.Doubts), "will be rejected")
	}
}

func TestInferTakesNoLoneLastCellsForShortRows(t *testing.T) {
	h := newHost(t)
	h.put("t.csv", "land,people,area\nPeru,34,1285\nChile,19,756\nCuba,11,110\nProvisional\nRounded\n")
	proposal, err := definition.Infer(t.Context(), definition.Sample{Path: "t.csv"}, h.Options)
	require.NoError(t, err)
	assert.NotContains(t, proposal.Text, "short_rows: true")
}

func TestInferPassesOverSubtotalsOfAnyGroup(t *testing.T) {
	content := "day,payee,amount\n"
	for _, group := range strings.Fields("North South East West Centre Coast Hills Lakes Islands Plains Forest Valley") {
		content += "2024-03-01,Bakery,10.00\n2024-03-02,Garage,20.00\n,Total for the " + group + " region,30.00\n"
	}
	_, _, rows := newHost(t).infer("t.csv", content)
	assert.Len(t, rows, 24)
}

func TestInferEndsTheTableAboveAWiderOne(t *testing.T) {
	content := "day,payee,amount\n" + strings.Repeat("2024-03-01,Bakery,10.00\n", 160) + "\nmonth,kind,sum,n\n" + strings.Repeat("March,x,1,2\n", 60)
	proposal, _, rows := newHost(t).infer("t.csv", content)
	assert.Contains(t, proposal.Text, "stop_at")
	assert.Len(t, rows, 160)
}

func TestInferRefusesWhatNoTypeWouldReject(t *testing.T) {
	h := newHost(t)
	h.put("t.csv", "code,name,zip\n"+strings.Repeat("001,Ann,0410\n", 4)+"item,kind,sum\n"+strings.Repeat("002,Tea,0500\n", 4))
	_, err := definition.Infer(t.Context(), definition.Sample{Path: "t.csv"}, h.Options)
	assert.ErrorContains(t, err, "line 6: the line has words where the rows have values")
}

func TestInferTellsStoredNumbersFromText(t *testing.T) {
	proposal, table, rows := newHost(t).infer("t.jsonl", `{"Net Sum": 1.234, "b": "1.400", "c": {"d": 2.125}}`)
	assert.Equal(t, []etl.Type{etl.Decimal, "", etl.Decimal}, []etl.Type{table.Columns[0].Type, table.Columns[1].Type, table.Columns[2].Type})
	assert.Equal(t, []string{"1.234|1.400|2.125"}, rows)
	assert.Contains(t, fmt.Sprint(proposal.Doubts), "ambiguous")
}

func TestWhatIsInferredIsSafeForTheNextFile(t *testing.T) {
	for _, c := range []struct {
		name, first, next string
		added             []string
		rejected          int64
	}{
		{"a row counter", "No,text\n1,Rent\n2,Power\n", "No,text\n1,Pay\n", []string{"1|Pay"}, 0},
		{"a key that repeats", "order_id,sku\n1001,A\n1002,B\n", "order_id,sku\n1004,A\n1004,B\n1001,C\n", []string{"1004|A"}, 2},
		{"a leading zero", "town,centre\nGhent,4100\nLyon,4200\n", "town,centre\nPorto,0410\nLeeds,0\n", []string{"Leeds|0"}, 1},
		{"another unit", "town,load\nGhent,5 m\nLyon,7 m\n", "town,load\nPorto,5 m2\nBern,5 km\nLeeds,5\nOslo,1 m\n", []string{"Oslo|1"}, 3},
		{"a repeated header", "Report\n\ntown,n,n\nGhent,5,6\nLyon,7,8\n", "town,n,n\nPorto,1,2\n", []string{"Porto|1|2"}, 0},
		{"no footer", "town,n\nGhent,5\nLyon,7\nLeeds,1\nTotal,13\n", "town,n\nPorto,1\nBern,2\n", []string{"Porto|1", "Bern|2"}, 0},
		{"another total", "town,n\nGhent,5\nLyon,7\nLeeds,1\nTotal,13\n", "town,n\nPorto,-1\nTotal,-1\n", []string{"Porto|-1"}, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			h := newHost(t)
			proposal, _, before := h.infer("t.csv", c.first)
			h.put("t.csv", c.next)
			load, rows := h.run(proposal.Text)
			assert.Equal(t, append(before, c.added...), rows)
			assert.Equal(t, c.rejected, load.Rejected)
		})
	}
}

func TestInferTakesAKeyAndAMode(t *testing.T) {
	h := newHost(t)
	h.put("t.csv", "Order ID,SKU\n1,A\n2,B\n")
	for mode, want := range map[etl.Mode]etl.Mode{"": etl.CreateOrUpdate, etl.Sync: etl.Sync} {
		proposal, err := definition.Infer(t.Context(), definition.Sample{Path: "t.csv", Key: []string{"Order ID", "sku"}, Mode: mode}, h.Options)
		require.NoError(t, err)
		j := h.parse(proposal.Text).Job
		assert.Equal(t, []string{"order_id", "sku"}, j.Tables["t"].Key)
		assert.Equal(t, want, j.Files[0].Loads[0].Mode)
	}
	_, err := definition.Infer(t.Context(), definition.Sample{Path: "t.csv", Key: []string{"skus"}}, h.Options)
	assert.ErrorContains(t, err, `did you mean "sku"?`)
}

func TestInferForFilesAsTheDestination(t *testing.T) {
	h := newHost(t)
	h.put("t.txt", "export\n1~Zo\xeb~-\n")
	skip := 1
	sample := definition.Sample{Path: "t.txt", Destination: "csv:out", Table: "people", Encoding: "latin1", Separator: "~", NoHeader: true, SkipRows: &skip, NullValues: []string{"-"}}
	proposal, err := definition.Infer(t.Context(), sample, h.Options)
	require.NoError(t, err)
	h.run(proposal.Text)
	out, _ := os.ReadFile(filepath.Join(h.Dir, "out", "people.csv"))
	assert.Equal(t, "column_1,column_2,column_3\n1,Zoë,\n", string(out))
}

func TestWhatIsInferredLoadsEveryRow(t *testing.T) {
	shapes := []string{`-?[0-9]{1,4}`, `[0-9]{14,20}`, `-?[0-9]{1,3}([., '][0-9]{3}){0,2}([.,][0-9]{1,3})?`, `[0-9]{1,16}\.[0-9]{1,25}`, `[1-9](\.[0-9])?e-[0-9]{1,3}`,
		`[0-2][1-9]/[01][1-2]/20[0-9]{2}( [01][0-9]:[0-5]0)?`, `20[0-9]{2}-0[1-9]-[0-2][1-8](T0[0-9]:00Z)?`, `(?i)y|n|true|false|`}
	require.NoError(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(r *rapid.T) {
		shape := strings.Join(rapid.SliceOfN(rapid.SampledFrom(shapes), 1, 2).Draw(r, "shapes"), "|")
		values := rapid.SliceOfN(rapid.StringMatching(shape), 1, 4).Draw(r, "values")
		newHost(t).infer("t.csv", column(rapid.StringMatching(`[ -~é\n]{0,6}v`).Draw(r, "header"), values))
	})
}

func TestFromUna(t *testing.T) {
	h := newHost(t)
	proposal, err := definition.FromUna([]byte(`{"discriminator": "RemoteDataLoadWorkflowActivity", "name": "Budget\nload", "tableName": "staging_{Entity}",
		"tableHasHeaders": false, "clearExistingData": false, "dataSource": "My drop", "folder": "/uploads/{Entity}", "fileName": "US$dd_{{var:Period}}.csv"}`), "", h.Options)
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprint(proposal.Doubts), "Entity, Period")
	h.env["My drop"], h.Vars = h.Dir, map[string]string{"Entity": "north", "Period": "Q1"}
	h.put("uploads/north/US$dd_Q1.csv", "1,2\n")
	load, rows := h.run(proposal.Text)
	assert.Equal(t, []any{"staging_north", etl.Append, []string{"1|2"}}, []any{load.Table, load.Mode, rows})

	for activity, want := range map[string]string{`[]`: "JSON", `{"discriminator": "Mail"}`: "Mail", `{"fileName": "a"}`: "dataSource"} {
		_, err := definition.FromUna([]byte(activity), "", h.Options)
		assert.ErrorContains(t, err, want)
	}
}

func TestInferTakesALongerTableUnderAShortOne(t *testing.T) {
	content := "month,year\n1,2009\n2,2012\n3,2014\n4,2010\nday,payee,amount\n" + strings.Repeat("2024-03-01,Bakery,10.00\n", 20)
	proposal, _, rows := newHost(t).infer("t.csv", content)
	assert.Contains(t, proposal.Text, "skip_rows: 5")
	assert.Len(t, rows, 20)
}
