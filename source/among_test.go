package source_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/readtest"
)

func TestTotalsAndNotesAmongTheRows(t *testing.T) {
	const firms = "Shell,NL,380\nBP,UK,240\nEni,IT,90\n"
	inLedger := func(line string) string { return ledger + line + "\n" + ledgerBody }
	inFirms := func(line string) string { return "firm,land,sales\n" + firms + line + "\n" + firms }
	const rejected, loaded = "day payee amount: 6, 5 ", "day payee amount: 7"
	checkBoth(t, map[string]framed{
		"a total with no date":   {inLedger(",Total,35.50"), rejected + "subtotal", nil},
		"a label for a date":     {inLedger("Total for March,,35.50"), rejected + "subtotal", nil},
		"an opening balance":     {ledgerHead + ",Opening balance,100.00\n" + ledgerBody, ledgerTable + ", 2 subtotal", nil},
		"one under every row":    {ledgerHead + strings.Repeat("2024-03-01,Bakery,1.00\n,Subtotal,1.00\n", 2) + "2024-03-02,Books,2.00\n", ledgerTable + ", 3 subtotal, 5 subtotal", nil},
		"a group's total":        {inFirms("Europe Total,,710"), "firm land sales: 6, 5 subtotal", nil},
		"a subtotal under names": {"land,n\nPeru,5\nSubtotal,5\nChile,7\n", "land n: 2, 3 subtotal", nil},
		"a title":                {inLedger("Second quarter,,"), rejected + "title", nil},
		"a name under a gap":     {inFirms("\nRepsol,,"), "firm land sales: 7", nil},
		"a long name alone":      {inFirms("The Very Long Name Oil Company,,"), "firm land sales: 7", nil},
		"a word under a gap":     {inLedger("\nSavings,,"), "day payee amount: 6, 6 title", nil},
		"a title among codes":    {"party,head,share\n" + strings.Repeat("ABC,Ann,30\n", 3) + "Not expected to win,,\n" + strings.Repeat("XY,Bo,5\n", 3), "party head share: 6, 5 title", nil},
		"a title among sums":     {"firm,sales\nShell,380\nBP,240\n,620\nSouth,\nEni,90\n", "firm sales: 3, 4 subtotal, 5 title", nil},
		"a cell that runs over":  {"a,b,c,d,e,ref\n1,2,3,4,5,ab-\n,,,,,cd\n2,3,4,5,6,ef\n", "a b c d e ref: 2, 3 continuation", nil},
		"a note under names":     {inFirms("* estimated,,"), "firm land sales: 6, 5 note", nil},
		"a numbered note":        {inFirms("[12] Includes gas,,"), "firm land sales: 6, 5 note", nil},
		"the preamble again":     {"Account,001\n\n" + ledger + "Account,002,\n\n" + ledger, "day payee amount: 6, 7 note", nil},
		"a sum with no label":    {inLedger(",,35.50"), rejected + "subtotal", nil},
		"a number that is none":  {inLedger(",,12.00"), loaded, nil},
		"a total that is full":   {"firm,sales\nShell,380\nBP,240\nTotal,620\nEni,90\nTotal,90\nOMV,5\n", "firm sales: 4, 4 subtotal, 6 subtotal", nil},
		"totals that are data":   {"sex,year,n\nMen,2024,40\nWomen,2024,50\nTotal,2024,90\nMen,2025,45\n", "sex year n: 4", nil},
		"a balance of its own":   {"day,payee,amount,start\n,,,9.00\n" + strings.Repeat("2024-03-01,Bakery,1.00,\n", 3), "day payee amount start: 3, 2 subtotal", nil},
		"one among balances":     {"day,from,amount,start\n,,,9.00\n" + strings.Repeat("2024-03-01,Card balance,1.00,\n", 3), "day from amount start: 3, 2 subtotal", nil},
		"words for no values":    {inLedger("withheld,Bakery,withheld"), loaded, nil},
		"under skip_footer":      {inLedger(",Total,35.50") + "End,,\n", rejected + "subtotal", with(source.SkipFooter(1))},
		"skip_footer of 0":       {inLedger(",Total,35.50"), loaded, with(source.SkipFooter(0))},
		"skip_lines":             {inLedger(",Total,35.50"), "day payee amount: 6", with(source.SkipLines("^,Total"))},
		"a payee called Total":   {inLedger("2024-03-04,Total,61.20"), loaded, nil},
		"a payee with no date":   {inLedger(",New Balance,61.20"), loaded, nil},
		"a word for a date":      {inLedger("Pending,Bakery,1.00"), loaded, nil},
		"a header with no gap":   {inLedger("month,kind,sum"), rejected + "other_table", nil},
		"a firm called Total":    {inFirms("Total,FR,200"), "firm land sales: 7", nil},
		"a firm with no land":    {inFirms("Total Energies,,200"), "firm land sales: 7", nil},
		"a firm that starts so":  {inFirms("Subaru Motors,,200"), "firm land sales: 7", nil},
		"a person with no land":  {inFirms("Soma,,200"), "firm land sales: 7", nil},
		"a name alone":           {inFirms("Royal Dutch Oil,,"), "firm land sales: 7", nil},
	})
	checkText(t, map[string]framed{
		"a short total":         {inLedger("Total,35.50"), rejected + "subtotal", nil},
		"a comment":             {inFirms("# checked"), "firm land sales: 6, 5 note", nil},
		"a row that goes on":    {inLedger(",see the bill"), rejected + "continuation", nil},
		"a narrower table":      {"item,sold,price\n" + strings.Repeat("Tea,3,$1.50\n", 120) + "Cake,$2.00\n", "item sold price: 120, 122 misfit", nil},
		"a cell that is lost":   {inLedger("12.00,Bakery"), rejected + "misfit", nil},
		"a wider table":         {inLedger("month,kind,amount,note"), rejected + "other_table", nil},
		"the header, one wider": {inFirms("id,firm,land,sales"), "firm land sales: 6, 5 other_table", nil},
		"a row that is cut":     {inFirms("Repsol"), "firm land sales: 6, 5 short_row", nil},
		"notes, not rows":       {inLedger("Second quarter"), rejected + "title", with(source.CSV(source.Dialect{ShortRows: true}))},
		"strict":                {inLedger(",Total,35.50"), loaded, with(source.CSV(source.Dialect{Strict: true}))},
	})
}

func TestAnotherTableFailsTheLoad(t *testing.T) {
	many := strings.Repeat(ledgerBody, 20)
	for name, c := range map[string]framed{
		"under a blank line":       {"\nmonth,kind,sum\n", "set stop_at", nil},
		"under two titles":         {"\nOther accounts,,\nIn euro,,\nmonth,kind,sum\n", "set stop_at", nil},
		"a row that is wrong":      {"\n" + ledgerBody + "soon,Bakery,much\n", "day payee amount: 123, 66 other_table", nil},
		"with a name of the first": {"month,kind,amount\n", "set stop_at", nil},
		"under its own title":      {"\n\"Savings, in euro\",,\n" + ledgerHead, "set stop_at", nil},
		"joined by skip_lines":     {"\nSavings,,\n" + ledgerHead, "day payee amount: 120", with(source.SkipLines("^Savings"))},
		"under four titles":        {"\nOther accounts,,\nIn euro,,\nNot audited,,\nAs of today,,\nmonth,kind,sum\n", "set stop_at", nil},
		"under a row":              {"\n2024-03-04,Bakery,1.00\n" + ledgerHead, "day payee amount: 121", nil},
		"the same header":          {"\n" + ledgerHead, "day payee amount: 120", nil},
		"stop_at":                  {"\nmonth,kind,sum\n", "day payee amount: 60", with(source.StopAt("^month"))},
		"skip_footer of 0":         {"\nmonth,kind,sum\n", "day payee amount: 121", with(source.SkipFooter(0))},
	} {
		text := ledgerHead + many + c.text + many
		for file, content := range map[string]string{"t.csv": text, "crlf.csv": strings.ReplaceAll(text, "\n", "\r\n"), "t.xlsx": asSheet(t, text)} {
			for _, size := range []int{0, 1, 60, 900} {
				got := readtest.Run(t.Context(), etl.Pipeline{Source: named(file, content, c.options...), ChunkSize: size})
				assert.Equal(t, c.want, outline(got), "%s, in %s by %d", name, file, size)
			}
		}
	}
}

func TestAnotherTableIsToldByItsRows(t *testing.T) {
	towns := "town,land,people\n" + strings.Repeat("Ghent,BE,270\n", 8)
	const other = "\nday,amount,\n"
	rates := func(n int) string { return strings.Repeat("2024-03-01,1.50,\n", n) }
	checkBoth(t, map[string]framed{
		"a short one":        {towns + other + rates(2), "town land people: 8, 11 footer, 12 footer, 13 footer", nil},
		"a long one":         {towns + strings.Repeat("Lyon,FR,520\n", 70) + other + rates(60), "set stop_at", nil},
		"said not to be one": {towns + other + rates(2), "town land people: 11", with(source.SkipFooter(0))},
	})
}

func TestPagesAreOneTable(t *testing.T) {
	checkBoth(t, map[string]framed{
		"the title again": {"Page 1,,\n" + ledger + "\nPage 2,,\n" + ledger, "day payee amount: 6, 7 note", nil},
	})
}

func TestWrongRowsAreForTheTypesOfAKnownTable(t *testing.T) {
	assert.Equal(t, "day amount: 7", outline(read(t, named("t.csv", ledger+"soon,Bakery,much\n"+ledgerBody), "day", "amount")))
}

func TestSubtotalPastTheSample(t *testing.T) {
	many := strings.Repeat(ledgerBody, 40)
	checkBoth(t, map[string]framed{
		"a large number":       {ledgerHead + many + ",,1420.00\n" + many, "day payee amount: 240, 122 subtotal", nil},
		"a total that is full": {"firm,n\n" + strings.Repeat("BP,10\n", 120) + "Total,1200\nEni,5\n", "firm n: 121, 122 subtotal", nil},
		"a firm called so":     {"firm,n\n" + strings.Repeat("BP,10\n", 120) + "Total,90\nEni,5\n", "firm n: 122", nil},
		"a usual one":          {ledgerHead + many + ",,14.20\n" + many, "day payee amount: 241", nil},
	})
}

func TestTablesSideBySide(t *testing.T) {
	const rows = "Cy,3,,,\nDi,4,,,\nEd,5,,,\n"
	for text, want := range map[string]string{
		"name,n,,code,rate\nAnn,1,,a,9\nBo,2,,b,8\n" + rows:                "A:B",
		"code,rate,,name,n\na,9,,Ann,1\n" + strings.Repeat(",,,Bo,2\n", 4): "D:E",
		"name,n,,code,rate\n" + strings.Repeat("Ann,1,,a,9\n", 5):          "",
		"name,n,,code,rate\nAnn,1,,a,9\n" + rows + "Bo,2,,b,8\n":           "",
	} {
		got := readtest.Read(named("t.xlsx", asSheet(t, text)))
		if want == "" {
			assert.Equal(t, "name n column_3 code rate: 5", outline(got), text)
			continue
		}
		refusal, ok := errors.AsType[*etl.SettingError](got.Err)
		require.True(t, ok, text)
		assert.Equal(t, [2]string{"xlsx.range", want}, [2]string{refusal.Setting, refusal.Value})
	}
}

func TestSparseRowsAndBlankLinesRaiseNoAlarm(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 7))
	names := []string{"Paris", "Costa Rica", "Source Ltd", "The town upon the very long river", "Bo"}
	kinds := []func() string{
		func() string { return names[r.IntN(len(names))] },
		func() string { return fmt.Sprint(r.IntN(3000)) },
		func() string { return fmt.Sprintf("%.2f", 200*r.Float64()-50) },
		func() string { return fmt.Sprintf("2024-03-%02d", 1+r.IntN(28)) },
	}
	for range 600 {
		columns := make([]func() string, 2+r.IntN(4))
		for i := range columns {
			columns[i] = kinds[r.IntN(len(kinds))]
		}
		rows := 8 + r.IntN(20)
		text := strings.Join(strings.Fields("one two three four five")[:len(columns)], ",") + "\n"
		for row := range rows {
			cells := make([]string, len(columns))
			kept := r.IntN(len(cells))
			sparse := row > 1 && row < rows-1 && r.IntN(6) == 0
			for i, cell := range columns {
				if !sparse || i == kept || r.IntN(4) == 0 {
					cells[i] = cell()
				}
			}
			if r.IntN(6) == 0 {
				text += "\n"
			}
			text += strings.Join(cells, ",") + "\n"
		}
		got := readtest.Read(source.Text(text))
		assert.EqualValues(t, rows, got.Created, "%s\n%s", outline(got), text)
	}
}
