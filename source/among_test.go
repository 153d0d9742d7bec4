package source_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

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
		"a title":                {inLedger("Second quarter,,"), rejected + "note", nil},
		"under skip_footer":      {inLedger(",Total,35.50") + "End,,\n", rejected + "subtotal", with(source.SkipFooter(1))},
		"skip_footer of 0":       {inLedger(",Total,35.50"), loaded, with(source.SkipFooter(0))},
		"skip_lines":             {inLedger(",Total,35.50"), "day payee amount: 6", with(source.SkipLines("^,Total"))},
		"a payee called Total":   {inLedger("2024-03-04,Total,61.20"), loaded, nil},
		"a payee with no date":   {inLedger(",New Balance,61.20"), loaded, nil},
		"a word for a date":      {inLedger("Pending,Bakery,1.00"), loaded, nil},
		"a row that is wrong":    {inLedger("soon,Bakery,much"), loaded, nil},
		"a firm called Total":    {inFirms("Total,FR,200"), "firm land sales: 7", nil},
		"a firm with no land":    {inFirms("Total Energies,,200"), "firm land sales: 7", nil},
		"a firm that starts so":  {inFirms("Subaru Motors,,200"), "firm land sales: 7", nil},
		"a person with no land":  {inFirms("Soma,,200"), "firm land sales: 7", nil},
		"a name alone":           {inFirms("Royal Dutch Oil,,"), "firm land sales: 7", nil},
	})
	checkText(t, map[string]framed{
		"a short total":     {inLedger("Total,35.50"), rejected + "subtotal", nil},
		"a comment":         {inFirms("# checked"), "firm land sales: 6, 5 note", nil},
		"a row that is cut": {inFirms("Repsol"), "firm land sales: 6, 5 short_row", nil},
		"notes, not rows":   {inLedger("Second quarter"), rejected + "note", with(source.CSV(source.Dialect{ShortRows: true}))},
		"strict":            {inLedger(",Total,35.50"), loaded, with(source.CSV(source.Dialect{Strict: true}))},
	})
}

func TestAnotherTableFailsTheLoad(t *testing.T) {
	many := strings.Repeat(ledgerBody, 20)
	for name, c := range map[string]framed{
		"under a blank line":  {"\nmonth,kind,sum\n", "set stop_at", nil},
		"under two titles":    {"\nOther accounts,,\nIn euro,,\nmonth,kind,sum\n", "set stop_at", nil},
		"a row that is wrong": {"\n" + ledgerBody + "soon,Bakery,much\n", "day payee amount: 124", nil},
		"the same header":     {"\n" + ledgerHead, "day payee amount: 120", nil},
		"stop_at":             {"\nmonth,kind,sum\n", "day payee amount: 60", with(source.StopAt("^month"))},
		"skip_footer of 0":    {"\nmonth,kind,sum\n", "day payee amount: 121", with(source.SkipFooter(0))},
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
