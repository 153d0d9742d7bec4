package source_test

import (
	"encoding/csv"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/readtest"
)

const (
	ledgerHead = "day,payee,amount\n"
	ledgerBody = "2024-03-01,Bakery,10.00\n2024-03-02,Garage,20.00\n2024-03-03,Books,5.50\n"
	ledger     = ledgerHead + ledgerBody
	// ledgerTable is what outline gives for it.
	ledgerTable = "day payee amount: 3"
)

// outline gives a reading's columns, the number of its rows, and each reject's line and rule.
func outline(r readtest.Reading) string {
	if setting, ok := errors.AsType[*etl.SettingError](r.Err); ok {
		return "set " + setting.Setting
	}
	if r.Err != nil {
		return r.Err.Error()
	}
	text := fmt.Sprintf("%s: %d", strings.Join(r.Columns, " "), r.Created)
	for _, rejected := range r.Rejects {
		text += fmt.Sprintf(", %d %s", rejected.Line, rejected.Faults[0].Rule)
	}
	return text
}

// asSheet puts each line of comma-separated text on the row of that number.
func asSheet(t *testing.T, text string) string {
	f := excelize.NewFile()
	r := csv.NewReader(strings.NewReader(text))
	r.FieldsPerRecord = -1
	for row, err := r.Read(); err == nil; row, err = r.Read() {
		line, _ := r.FieldPos(0)
		require.NoError(t, f.SetSheetRow("Sheet1", fmt.Sprint("A", line), &row))
	}
	b, err := f.WriteToBuffer()
	require.NoError(t, err)
	return b.String()
}

type framed struct {
	text, want string
	options    []source.Option
}

func checkText(t *testing.T, cases map[string]framed) {
	t.Helper()
	for name, c := range cases {
		assert.Equal(t, c.want, outline(read(t, named("t.csv", c.text, c.options...))), name)
	}
}

// checkBoth holds delimited text and a sheet to the same result.
func checkBoth(t *testing.T, cases map[string]framed) {
	t.Helper()
	checkText(t, cases)
	for name, c := range cases {
		assert.Equal(t, c.want, outline(read(t, named("t.xlsx", asSheet(t, c.text), c.options...))), "%s, in a sheet", name)
	}
}

func TestPreamblesArePassedOver(t *testing.T) {
	const towns = "name,city,land\nAnn,Ghent,BE\nBo,Lyon,FR\n"
	checkBoth(t, map[string]framed{
		"labels":                     {"Account,Current 001\nHolder,A. Example\nBalance,100.00\n\n" + ledger, ledgerTable, nil},
		"labels with no gap":         {"Company,Example Ltd\n" + ledger, ledgerTable, nil},
		"padded labels":              {"Account,001,\nPeriod,March,\n,,\n" + ledger, ledgerTable, nil},
		"more labels than rows":      {strings.Repeat("Label,value\nOther,7\n", 6) + "\n" + ledger, ledgerTable, nil},
		"labels as wide as it":       {"Account,001\nHolder,Ann\n\nday,amount\n2024-03-01,1.50\n2024-03-02,2.50\n", "day amount: 2", nil},
		"a wider summary":            {"Fund,Price,Shares,Value,Day\nA,9.45,3,28.35,2024-03-04\n\n" + ledger, ledgerTable, nil},
		"a summary with no gap":      {"site,lat,lon,zone,unit\nRoof,40.5,-8.5,UTC,kW\nyear,hour,power,,\n2024,1,0.5,,\n2024,2,0.7,,\n", "year hour power: 2", nil},
		"comments":                   {"# exported 2024-03-06, by ops\n# unit: euro\n" + ledger, ledgerTable, nil},
		"seventy comments":           {strings.Repeat("# a remark\n", 70) + ledger, ledgerTable, nil},
		"a title over text":          {"Staff list\n" + towns, "name city land: 2", nil},
		"labels over text":           {"Exported:,today\nBy:,ops\n" + towns, "name city land: 2", nil},
		"a title over one column":    {"Mailing list\n\nemail\nada@mail.example\nben@mail.example\n", "email: 2", nil},
		"comments over one column":   {"# a list\n# of names\nname\nAnn\nBo\n", "name: 2", nil},
		"a title over years":         {"Population\n\nland,2022,2023\nBE,11,12\nFR,67,68\n", "land 2022 2023: 2", nil},
		"labels, and notes below":    {"Area,Peru,,\nSex,Both,,\nage,2022,2023,2024\n" + strings.Repeat("young,1,2,3\n", 6) + "\nNotes:,,,\n" + strings.Repeat("1,Not yet final,,\n", 3), "age 2022 2023 2024: 6, 11 footer, 12 footer, 13 footer, 14 footer", nil},
		"two tables":                 {"a,b,c\nx,1,2\ny,3,4\nz,5,6\n\n" + ledger + ledgerBody, "set skip_rows", nil},
		"a title, or one column":     {"Staff list\n\nname\nAnn\nBo\n", "set skip_rows", nil},
		"a title, or blank names":    {"Staff,list,,\nname,city,land,note\nx,y,z,w\n", "set skip_rows", nil},
		"labels, or rows":            {"Account,Current\nBalance,100\n\nname,age\nAnn,3\nBo,4\n", "set skip_rows", nil},
		"a title, or a wrong row":    {"name,age\n\nAnn,old\nBo,41\nCy,36\n", "set skip_rows", nil},
		"a gap under each line":      {"id,name\n\n1,Ann\n\nx,Bo\n\n3,Cy\n\n4,Di\n", "id name: 4", nil},
		"a title that stop_at fits":  {"Total,35.50\n\n" + ledger + "Total,,35.50\n", ledgerTable, with(source.StopAt("^Total"))},
		"a table under stop_at":      {ledger + "End,,\n\nid,name,age\n" + strings.Repeat("1,x,2\n", 9), ledgerTable, with(source.StopAt("^End"))},
		"a label and no header":      {"Statement,,\nAccount,1,\n" + ledgerBody, "set header", nil},
		"a title and no header":      {"Account statement\n\n" + ledgerBody, "set header", nil},
		"several summaries":          {"site,id,kind\nRoof,1,own\n\nmeasure,unit\nheat,celsius\n\nfrom,to,lat,lon\n2024-01-01,2024-12-31,40.5,8.5\n\n" + ledger, ledgerTable, nil},
		"labels, then a title":       {"Account for:,Ann\nLimit,none\n\nLatest payments\nday,amount\n2024-03-01,1.50\n2024-03-02,2.50\n", "day amount: 2", nil},
		"labels over a blank name":   {"Source,Census\nUpdated,2024-03-01\n\n,people\nGhent,270\nLyon,520\n", "column_1 people: 2", nil},
		"a table of two columns":     {"land,n\n" + strings.Repeat("Peru,5\n", 7) + "\n" + ledgerHead + strings.Repeat(ledgerBody, 3), "set skip_rows", nil},
		"a sparse table":             {"day,low,high\n" + strings.Repeat("2024-03-01,,9.5\n", 4) + "\nid,name,city,age\n" + strings.Repeat("1,Ann,Ghent,36\n", 6), "set skip_rows", nil},
		"a wrong value under a gap":  {"day,land\n2024-03-01,\n\nsoon,Peru\n2024-03-02,Cuba\n2024-03-03,Niue\n", "set skip_rows", nil},
		"a column that is empty":     {"ref,text\n\n,Power\n,Rent\n,Water\n", "ref text: 3", nil},
		"a summary like the rows":    {"from,account,balance\n2024-03-01,Current,9.00\nFilters:,none\n\n" + ledger, ledgerTable, nil},
		"a comment that is a header": {"# id,name\nx,Ann\ny,Bo\n", "id name: 2", nil},
	})
	checkText(t, map[string]framed{
		"decimal commas":                         {"Konto;DE00\nZeitraum;März\n\nDatum;Name;Betrag\n02.03.2024;Miete;-1.234,56\n15.03.2024;Strom;-89,50\n", "datum name betrag: 2", nil},
		"another separator":                      {strings.Repeat("Label,value\n", 8) + "\nid;name\n1;Ann\n2;Bo\n", "id name: 2", nil},
		"a first row that is cut":                {"day;payee;text;amount\n;;50,00\n01/03/24;Bakery;bread;-8,10\n", "day payee text amount: 1, 2 short_row", nil},
		"a first row that is long":               {"day;rate\n\n03/01/2024;0,5;x\n04/01/2024;0,6\n05/01/2024;0,7\n", "day rate: 2, 3 long_row", nil},
		"labels and no rows":                     {"Card payments;;Customer: 12\nCard 1234\n\nIssued: today\nday;payee;text;amount\n", "day payee text amount: 0", nil},
		"rows that end in two separators":        {"day,payee,\n2024-03-01,Bakery,,\n2024-03-02,Garage,,\n", "day payee: 2", nil},
		"a cell lost before a closing separator": {"a,b,c,\n1,2,3,\n4,6,\n7,8,9,\n", "a b c: 2, 3 short_row", nil},
		"a closing separator on most rows only":  {"a,b,c\n1,2,3,\n4,5,6\n7,8,9,\n", "a b c: 3", nil},
		"a wider sentence":                       {"Sales, by day, by payee, in euro\n" + ledger, ledgerTable, nil},
	})
	got := read(t, named("t.csv", strings.Repeat("Label,value\n", 45)+"\n"+ledger), "day", "amount")
	assert.Equal(t, "day amount: 3", outline(got))
	assert.EqualValues(t, 45, got.SkippedLines)
}

func TestLinesAroundTheFirstAndLastRowsAreNoData(t *testing.T) {
	const months = "2024-01,1.5,A\n2024-02,2.5,A\n2024-03,3.5,A\n2024-04,4.5,A\n2024-05,5.5,A\n"
	const years = "2001,1.5\n2002,2.5\n2003,3.5\n2004,4.5\n2005,5.5\n"
	const lands = "BE,110,120,130\nFR,670,680,690\nNL,170,175,180\n"
	const payments = "01/03/24,02/03/24,5.50,Bakery\n02/03/24,03/03/24,7.00,Garage\n03/03/24,04/03/24,9.25,Books\n"
	checkBoth(t, map[string]framed{
		"labels with values": {"name,index,code\nid,0105,\nupdated,05/04/2023 08:45,\nperiod,,\n" + months, "name index code: 5, 2 second_header, 3 second_header, 4 second_header", nil},
		"labels over years":  {"title,prices\ncode,CDKO\nreleased,22-10-2025\n" + years, "title prices: 5, 2 second_header, 3 second_header", nil},
		"labels, then names": {"series,rate\nUnit:,Percent\nMultiplier:,1\nCurrency:,NA\nyear,R30\n" + years, "year r30: 5", nil},
		"labels with a gap": {
			"title,rate,index\nabout,Dollar,Basket\nevery,Day,Day\nunit,USD,Points\n\nsource,Bank,Bank\nid,FXA,FXB\n" + strings.Repeat("2024-03-01,0.68,61.4\n", 9),
			"title rate index: 9, 2 second_header, 3 second_header, 4 second_header, 6 second_header, 7 second_header", nil,
		},
		"rows with no date":  {"month,index,code\npending,0.5,A\npending,0.7,A\n" + months, "month index code: 7", nil},
		"dates under a name": {",day,day,day\n,31.12.2021,31.12.2022,31.12.2023\n" + lands, "column_1 day day_2 day_3: 3, 2 second_header", nil},
		"years under a name": {",year,year,year\n,2021,2022,2023\n" + lands, "column_1 year year_2 year_3: 3, 2 second_header", nil},
		"a date over names": {
			"area,,\"April 1, 2010\",,estimate,\n,,census,base,2010,2011\nBE,x,110,120,130,140\nFR,y,670,680,690,700\n",
			"area column_2 april_1_2010 column_4 estimate column_6: 2, 2 second_header", nil,
		},
		"notes in Chinese": {"land,a,b,c\n" + lands + "注：估计数,,,\n数据来源：统计局,,,\n", "land a b c: 3, 5 footer, 6 footer", nil},
		"dated balances": {
			"day,valued,amount,text\n29/02/24,,90.00,SALDO INIZIALE\n" + payments + payments + "31/03/24,,46.50,SALDO FINALE\n",
			"day valued amount text: 6, 2 subtotal, 9 footer", nil,
		},
		"a balance as of a day": {
			"day,valued,amount,text,left\n29/02/24,29/02/24,,Beginning balance as of 29/02/24,90\n" + strings.Repeat("01/03/24,02/03/24,5.50,Bakery,80\n", 5),
			"day valued amount text left: 5, 2 subtotal", nil,
		},
		"balances over a series": {"month,index,code\nTurnover,,309\nClosing balance,,505\n" + strings.ReplaceAll(months, "A", "7"), "month index code: 5, 2 subtotal, 3 subtotal", nil},
		"a total on top":         {"land,a,b,c\nTotal,950,975,1000\n" + lands, "land a b c: 3, 2 subtotal", nil},
		"a firm on top":          {"land,a,b,c\nTotal,2950,2975,3000\n" + lands, "land a b c: 4", nil},
		"totals by their kind": {
			"state,name,kind,clicks\non,Spring,text,12\noff,Summer,text,30\nTotal: All but removed campaigns, --, --,42\nTotal: Account,,,57\n",
			"state name kind clicks: 2, 4 footer, 5 footer", nil,
		},
		"a survey's second header": {"id,q1,q2\n,Response,Response\n" + strings.Repeat("71,Yes,No\n", 5), "id q1 q2: 5, 2 second_header", nil},
		"answers with no id":       {"id,q1,q2\n,Yes,Yes\n" + strings.Repeat("71,Yes,No\n", 5), "id q1 q2: 6", nil},
		"two headers and one row":  {"start,end,progress,seconds\nAnfang,Ende,Stand,Dauer\n2024-03-01,2024-03-02,100,38\n", "start end progress seconds: 1, 2 second_header", nil},
		"a balance that is booked": {"day,valued,amount,text\n29/02/24,29/02/24,90.00,Opening balance\n" + payments + payments, "day valued amount text: 7", nil},
	})
	legend := strings.Repeat("FG    = mean wind speed\n", 20)
	checkText(t, map[string]framed{
		"more notes than rows":   {"a,b,c,d,e,\n1,2,3,4,5,\n6,7,8,9,0,\n-----\nin: 1,0.01\nout: 1,27\nby: me\n", "a b c d e: 2, 4 footer, 5 footer, 6 footer, 7 footer", nil},
		"units that end early":   {"land,a,b,c\n,[kg],[t]\n" + lands, "land a b c: 3, 2 second_header", nil},
		"a long legend":          {legend + "DD    = north, east, south, west, calm\n" + legend + "\n# a,b,c,d,e,f,g\n\n" + strings.Repeat("1,2,3,4,5,6,7\n", 6), "a b c d e f g: 6", nil},
		"a legend and no header": {legend + "DD = north, east, south\n" + legend + legend + "\n" + strings.Repeat("1,2,3,4,5,6,7\n", 6), "set skip_rows", nil},
		"all rows short":         {"day,payee,amount,note\n" + ledgerBody, "set csv.short_rows", nil},
		"all rows wide":          {"id;day;unit;amount;text\n" + strings.Repeat("1;2024-03-01;EUR;1,50;a;b\n", 3), "set skip_rows", nil},
	})
}

func TestAPatternForALabelledTitleFitsTheOtherTitles(t *testing.T) {
	text := "Account: 1 Cash\n" + ledger + "\nAccount: 2 Bank\n" + ledger + "\nAccount: 3 Loans\n" + ledger
	const pattern = `^\W*Account\W*: `
	require.ErrorContains(t, read(t, named("t.csv", text)).Err, "'"+pattern+"'")
	assert.Equal(t, "day payee amount: 9", outline(read(t, named("t.csv", text, source.SkipLines(pattern)))))
}

func TestHeaderIsToldFromData(t *testing.T) {
	checkBoth(t, map[string]framed{
		"blank first name":          {",city\n0,Ghent\n1,Lyon\n", "column_1 city: 2", nil},
		"blank over text":           {",city\nx,Ghent\ny,Lyon\n", "column_1 city: 2", nil},
		"years":                     {"land,2022,2023\nBE,2000,2010\nFR,1990,2020\n", "land 2022 2023: 2", nil},
		"one year":                  {"land,2023\nBE,15\nFR,25\n", "land 2023: 2", nil},
		"dates":                     {"land,2024-01-01,2024-01-02\nBE,1,2\n", "land 2024_01_01 2024_01_02: 1", nil},
		"positions":                 {"0,1,2\n5,7.5,x\n9,1.5,y\n", "0 1 2: 2", nil},
		"sizes":                     {"shoe,36,38,40\nA,1,7,2\nB,0,3,9\n", "shoe 36 38 40: 2", nil},
		"only a header":             {"land,2022,2023\n", "land 2022 2023: 0", nil},
		"dates and amounts":         {ledgerBody, "set header", nil},
		"one row":                   {"2024-03-01,Bakery,10.00\n", "set header", nil},
		"addresses":                 {"ada@mail.example\nben@mail.example\n", "set header", nil},
		"whole numbers":             {"1,Ann,36\n2,Bo,41\n", "set header", nil},
		"a row that counts":         {"1,2,3\n4,5,6\n", "set header", nil},
		"years that are data":       {"Ann,1990,2020\nBo,1985,2019\n", "set header", nil},
		"spelled dates":             {"07 Nov 2013,Bank credit\n09 Oct 2013,Withdrawal\n", "set header", nil},
		"above another list":        {strings.Repeat("tea,9\n", 6) + "\n" + strings.Repeat("mate,new\n", 6), "set header", nil},
		"said to be a header":       {ledgerBody, "2024_03_01 bakery 10_00: 2", with(source.HasHeader())},
		"titles and no header":      {"Export,,\nAccount,1,\n" + ledgerBody, "column_1 column_2 column_3: 3, 1 preamble, 2 preamble", with(source.NoHeader())},
		"said wrongly to have none": {ledger, "column_1 column_2 column_3: 3, 1 preamble", with(source.NoHeader())},
		"all passed over":           {ledger, "set skip_rows", with(source.SkipRows(9))},
		"said to have none":         {ledgerBody, "column_1 column_2 column_3: 3", with(source.NoHeader())},
		"the header again":          {ledger + ledger, "day payee amount: 6", nil},
		"in another order":          {"name,city\nAnn,Ghent\ncity,name\nLyon,Bo\n", "set stop_at", nil},
		"a name as a value":         {"name,city\nAnn,Ghent\nBo,name\n", "name city: 2", nil},
		"one column, repeated":      {"word\nfirst\nword\n", "word: 1, 3 header_again", nil},
	})
	checkText(t, map[string]framed{
		"files joined with their marks": {"\ufeff\"a\",b\n1,2\n\ufeff\"a\",b\n3,4\n", "a b: 2", nil},
		"in another case":               {"a,b\nx,y\n\ufeff\"A\",\"B\"\np,q\n", "a b: 2", nil},
		"lines above rows":              {"Export\n" + ledgerBody, "column_1 column_2 column_3: 3, 1 preamble", with(source.NoHeader())},
	})
}

func TestSecondHeaders(t *testing.T) {
	const quarters = "Region,Q1,,Q2,\n,Budget,Actual,Budget,Actual\nNorth,1,2,3,4\nSouth,5,6,7,8\n"
	const joined = "region q1_budget q1_actual q2_budget q2_actual: 2"
	checkBoth(t, map[string]framed{
		"units":                 {"time,temp,speed\n,[C],[m/s]\n2024-03-01 10:00,4.5,2.1\n", "time temp speed: 1, 2 second_header", nil},
		"dashes for units":      {"day,score\n,-\n2024-03-01,4\n2024-03-02,5\n", "day score: 2, 2 second_header", nil},
		"units, joined":         {"time,temp\n,[C]\n2024-03-01 10:00,4.5\n", "time temp_c: 1", with(source.HeaderRows(2))},
		"groups":                {quarters, "region q1 column_3 q2 column_5: 2, 2 second_header", nil},
		"groups, joined":        {quarters, joined, with(source.HeaderRows(2))},
		"under a title":         {"Plan for the year\n\n" + quarters, joined, with(source.HeaderRows(2))},
		"a sparse upper row":    {",Q1,\nRegion,Budget,Actual\nNorth,1,2\nSouth,3,4\n", "region q1_budget q1_actual: 2", with(source.HeaderRows(2))},
		"two blank first names": {",PN01\n,Dollar rate\nEne92,0.98\nFeb92,0.97\n", "column_1 pn01: 2, 2 second_header", nil},
		"values that are not":   {"name,age,score\nAnn,n/a,n/a\nBo,41,2\nCy,36,3\n", "name age score: 3", nil},
	})
	known := read(t, named("t.csv", "Plan\n"+quarters, source.HeaderRows(2)), "Region", "Q2 Actual")
	assert.Equal(t, []string{"4:North|4", "5:South|8"}, known.Rows)
	assert.Equal(t, "id age: 4", outline(read(t, named("t.csv", "id,age\nx,old\n1,2\n3,4\n5,6\n"), "id", "age")), "a row that is only wrong is for the types to judge")
}

func TestFootersAreNotData(t *testing.T) {
	const firms = "firm,sales\nShell,380\nBP,240\n"
	checkBoth(t, map[string]framed{
		"total":                       {ledger + ",Total,35.50\n", ledgerTable + ", 5 footer", nil},
		"bare sum":                    {ledger + ",,35.50\n", ledgerTable + ", 5 footer", nil},
		"balance":                     {ledger + "\n,Closing balance,135.50\n", ledgerTable + ", 6 footer", nil},
		"balance with a date":         {"day,payee,ref,amount\n2024-03-01,Bakery,a,1.00\n2024-03-31,Endsaldo,,9.00\n", "day payee ref amount: 1, 3 footer", nil},
		"notes":                       {ledger + ",,\nSource: the accounts office,,\nNot audited,,\n", ledgerTable + ", 6 footer, 7 footer", nil},
		"total, then a label":         {ledger + "Total,,35.50\n\nPrepared by,Ann,\n", ledgerTable + ", 5 footer, 7 footer", nil},
		"total that adds up":          {firms + "Total,620\n", "firm sales: 2, 4 footer", nil},
		"grand total":                 {firms + "Grand total,9\n", "firm sales: 2, 4 footer", nil},
		"another table":               {ledger + ledgerBody + "\nmonth,kind,sum\n2024-03-01,x,5\n", "day payee amount: 6, 9 footer, 10 footer", nil},
		"a sum under any label":       {"land,a,b\nBE,11,5\nFR,67,20\nNL,17,9\nLU,1,3\nAll four,96,37\n", "land a b: 4, 6 footer", nil},
		"one sum of many":             {"land,n\n" + strings.Repeat("BE,11\n", 8) + "All,88\n", "land n: 8, 10 footer", nil},
		"one sum of a few":            {"item,n\na,10\nb,20\nc,30\nd,40\ne,100\n", "item n: 5", nil},
		"powers of two":               {"flag,n\na,1\nb,2\nc,4\nd,8\ne,16\nf,32\ng,64\nh,128\ni,256\nj,512\nk,1024\n", "flag n: 11", nil},
		"one number that adds up":     {"land,a,b\nBE,11,5\nFR,67,20\nNL,17,9\nLU,1,3\nDE,96,30\n", "land a b: 5", nil},
		"a dated balance":             {"day,payee,kind,amount\n2024-03-01,Bakery,food,1.00\n2024-03-31,Total balance,,9.00\n", "day payee kind amount: 1, 3 footer", nil},
		"a label above a note":        {firms + "Eni,90\nOMV,40\nMOL,20\nSumber: BPS,\n\nNote: not audited,\n", "firm sales: 5, 7 footer, 9 footer", nil},
		"notes under one row":         {"day,payee,amount\n2024-03-01,Bakery,1.00\n\nLegend\n1. Not yet final\nLast updated: today\n", "day payee amount: 1, 4 title, 5 title, 6 note", nil},
		"a firm called Total":         {firms + "Total,200\n", "firm sales: 3", nil},
		"a payee called Total":        {ledger + "2024-03-04,Total,61.20\n", "day payee amount: 4", nil},
		"a sparse row":                {ledger + "2024-03-04,,\n", "day payee amount: 4", nil},
		"a name alone":                {"land,n\nPeru,5\nChile,7\nCosta Rica,\n", "land n: 3", nil},
		"a name with a colon":         {"film,year\nUp,2009\nMission: Impossible,\n", "film year: 2", nil},
		"a firm with no land":         {"firm,land,sales\nShell,NL,380\nBP,UK,240\nTotal Energies,,200\n", "firm land sales: 3", nil},
		"a source under names":        {firms + "Source: annual reports,\n", "firm sales: 2, 4 footer", nil},
		"a total beside a pivot":      {"a,b,k,sum\n1,2,x,20\n3,4,y,30\n5,6,Grand total,50\n7,8,,\n", "a b k sum: 4", nil},
		"a count of rows":             {"name,city\nAnn,Ghent\nBo,Lyon\n2 rows selected,\n", "name city: 2, 4 footer", nil},
		"when it was made":            {firms + "Report generated on 2024-03-01,\n", "firm sales: 2, 4 footer", nil},
		"a total with no sum":         {ledger + "Total,,\n", ledgerTable + ", 5 footer", nil},
		"a missing key":               {"id,n\n1,5\n2,6\n,7\n", "id n: 3", nil},
		"a total above another table": {ledger + ledgerBody + "Balance,71.00,\n\nOther accounts,,\nmonth,kind,sum\n2024-03-01,x,5\n", "day payee amount: 6, 8 footer, 10 footer, 11 footer, 12 footer", nil},
		"a total in Chinese":          {ledger + "合计金额,,35.50\n", ledgerTable + ", 5 footer", nil},
		"a footnote under lone names": {"land,seat,n\nPeru,Lima,5\nNauru,,\nChile,Santiago,7\nNiue,,\nCuba,Havana,3\n* Estimated,,\n", "land seat n: 5, 7 footer", nil},
		"a note of several lines":     {ledger + ledgerBody + "Some,,\nmore about these rows,,\n", "day payee amount: 6, 8 footer, 9 footer", nil},
		"a trailer record":            {"kind,name,n\nD,Ann,5\nD,Bo,6\nT,2,\n", "kind name n: 2, 4 footer", nil},
		"a Markdown fence":            {"```csv\nname\nAnn\nBo\n```\n", "name: 2, 5 footer", nil},
		"skip_footer":                 {ledger + "\n,Total,35.50\n\nEnd of report\n", ledgerTable, with(source.SkipFooter(2))},
		"skip_footer of 0":            {ledger + ",Total,35.50\n", "day payee amount: 4", with(source.SkipFooter(0))},
		"skip_footer of all":          {ledger, "day payee amount: 0", with(source.SkipFooter(3))},
		"stop_at":                     {ledger + ",Total,35.50\n" + ledgerBody, ledgerTable, with(source.StopAt("^,Total"))},
		"both":                        {ledger + "End,,\nx,,\n", ledgerTable, with(source.StopAt("^x"), source.SkipFooter(2))},
	})
	checkText(t, map[string]framed{
		"a longer legend":          {ledger + "\nid,note\n" + strings.Repeat("1,Estimate\n", 5), ledgerTable + ", 6 footer, 7 footer, 8 footer, 9 footer, 10 footer, 11 footer", nil},
		"a last note with a comma": {"a;b;c\nx;y;z\nSource:\nNotes:\nStand:\nRegister, Office\n", "a b c: 1, 3 footer, 4 footer, 5 footer, 6 footer", nil},
		"a malformed note":         {ledger + "***END OF FILE***\n", ledgerTable + ", 5 footer", nil},
		"a row that is cut":        {ledger + "2024-03-04,Ba", ledgerTable + ", 5 short_row", nil},
		"strict":                   {ledger + ",Total,35.50\n", "day payee amount: 4", with(source.CSV(source.Dialect{Strict: true}))},
		"stop_at inside quotes":    {"a,b\nx,\"y\nEnd\"\nEnd,z\n", "a b: 1", with(source.StopAt("^End"))},
		"part of a row's lines":    {ledger + "\"A note\non two lines\",,\n", ledgerTable, with(source.SkipFooter(1))},
		"a trailer in a footer":    {ledger + "Note\nEND 3\n", ledgerTable, with(source.SkipFooter(2), source.Trailer(`END (?P<count>\d+)`))},
		"a trailer past stop_at":   {ledger + "Note\nEND\n", "set trailer", with(source.StopAt("^Note"), source.Trailer(`END \d+`))},
	})
}

func TestFooterOfALongFile(t *testing.T) {
	const rows = 3000
	text := ledgerHead + strings.Repeat(ledgerBody, rows/3) + ",,35500.00\n" + strings.Repeat(",,\n", 9000)
	want := fmt.Sprintf("day payee amount: %d, %d footer", rows, rows+2)
	for name, content := range map[string]string{"t.csv": text, "t.xlsx": asSheet(t, text)} {
		for _, size := range []int{0, 900} {
			assert.Equal(t, want, outline(readtest.Run(t.Context(), etl.Pipeline{Source: named(name, content), ChunkSize: size})), name)
		}
		got := readtest.Read(named(name, content, source.SkipFooter(1)))
		assert.Equal(t, [2]int64{rows, 1}, [2]int64{got.Read, got.SkippedLines}, name)
	}
}

func TestLinesArePickedByPattern(t *testing.T) {
	const records = "H,20240331\nO,1\nL,1,A,2\n\nL,1,B,3\nO,2\nL,2,A,1\nT,5\n"
	for name, content := range map[string]string{"t.csv": records, "t.xlsx": asSheet(t, records)} {
		got := read(t, named(name, content, source.NoHeader(), source.OnlyLines("^L,")))
		if diff := cmp.Diff([]string{"3:L|1|A|2", "5:L|1|B|3", "7:L|2|A|1"}, got.Rows); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		assert.EqualValues(t, 4, got.SkippedLines, name)
	}
	got := read(t, named("t.csv", "# a\nid,note\n# \"b\n1,\"x\n# y\"\n", source.SkipLines("^#")))
	assert.Equal(t, []string{"4:1|x\n# y"}, got.Rows)
	assert.EqualValues(t, 2, got.SkippedLines)
}

func TestOneColumn(t *testing.T) {
	checkText(t, map[string]framed{
		"unusual separator":   {strings.ReplaceAll(ledger, ",", "~"), "set csv.separator", nil},
		"spaces":              {"id name age\n1 Ann 36\n2 Bo 41\n", "set csv.separator", nil},
		"lines in quotes":     {"\"day,payee\"\n\"2024-03-01,Bakery\"\n", "set csv.quote", nil},
		"fixed width":         {"000123SMITH     0001234\n000124MUELLER   0000895\n", "set fixed", nil},
		"all have commas":     {"name\nExample, Ann\nSample, Bo\nTest, Cy\n", "set csv.separator", nil},
		"decimal commas":      {"amount\n1,5\n2,5\n", "set csv.separator", nil},
		"some have commas":    {"name\nAnn\nSample, Bo\nCy\n", "name: 3", nil},
		"said to be one":      {"name\nExample, Ann\nSample, Bo\n", "name: 2", with(source.CSV(source.Dialect{Separator: ";"}))},
		"times and addresses": {"link\nhttps://a.example/~x\nhttps://b.example/~y\n", "link: 2", nil},
	})
}

func TestCleanTablesRaiseNoAlarm(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	pick := func(words ...string) func() string { return func() string { return words[r.IntN(len(words))] } }
	kinds := []func() string{
		pick("Ann", "Bo Sample", "Source Ltd", "New Balance", "Endo", `"Example, Cy"`, "x;y"),
		pick("BE", "FR", "NA", "n/a"),
		func() string { return fmt.Sprint(r.IntN(3000)) },
		func() string { return fmt.Sprintf("%.2f", 200*r.Float64()-50) },
		func() string { return fmt.Sprintf("2024-03-%02d", 1+r.IntN(28)) },
		func() string { return fmt.Sprintf("u%d@mail.example", r.IntN(99)) },
	}
	for range 1500 {
		lines := make([]string, 2+r.IntN(12))
		for column := range 2 + r.IntN(6) {
			cell := kinds[r.IntN(len(kinds))]
			sparse := column > 0 && r.IntN(3) == 0
			lines[0] += fmt.Sprintf(",name %c", 'a'+column)
			for i := 1; i < len(lines); i++ {
				lines[i] += ","
				if !sparse || r.IntN(2) == 0 {
					lines[i] += cell()
				}
			}
		}
		text := strings.ReplaceAll(strings.Join(lines, "\n"), "\n,", "\n")[1:]
		got := readtest.Read(source.Text(text))
		require.NoError(t, got.Err, text)
		require.Equal(t, [2]int64{1, int64(len(lines) - 1)}, [2]int64{got.HeaderLine, got.Created}, text)
	}
}

func TestRefusedFraming(t *testing.T) {
	for setting, option := range map[string]source.Option{
		"skip_rows": source.SkipRows(-1), "skip_footer": source.SkipFooter(-1), "header_rows": source.HeaderRows(99),
		"stop_at": source.StopAt("("), "skip_lines": source.SkipLines("["), "only_lines": source.OnlyLines("*"), "trailer": source.Trailer("a)(b"),
	} {
		assert.Equal(t, "set "+setting, outline(readtest.Reading{Err: source.Check(option)}))
	}
	assert.Error(t, source.Check(source.NoHeader(), source.HeaderRows(2)))
}
