package frame

// A Reason is why a row is rejected, and the id by which a program knows it.
type Reason struct{ Rule, Detail string }

// The reasons for which a row is no data.
var (
	inFooter     = Reason{"footer", "the line looks like a total or a note under the table; skip_footer or stop_at passes over it, and skip_footer: 0 loads it"}
	secondHeader = Reason{"second_header", "the line looks like units or a second header; header_rows joins it to the header"}
	leading      = Reason{"preamble", "the line looks like a title or a header above the rows; skip_rows passes over it, and skip_rows: 0 loads it"}
	sameAsHeader = Reason{"header_again", "the line is the same as the header; skip_lines passes over it"}
	subtotal     = Reason{"subtotal", "the line looks like a total among the rows; skip_lines passes over it, and skip_footer: 0 loads it"}
	remark       = Reason{"note", "the line looks like a note among the rows; skip_lines passes over it, and skip_footer: 0 loads it"}
	title        = Reason{"title", "the line looks like a title among the rows; " + underTitle + ", and skip_footer: 0 loads it"}
	sequel       = Reason{"continuation", "the line has one text and no first cell, so it may go on from the row above; skip_lines passes over it, and skip_footer: 0 loads it"}
	otherHeader  = Reason{"other_table", "the line has words where the rows have values, so it may be the header of another table; stop_at ends the first table above it, and skip_footer: 0 loads it"}
)

const underTitle = "if another table starts there, stop_at ends the first; if not, skip_lines passes over it"

// The reasons for which a line that lacks the table's fields is no row of it.
var (
	// MalformedFooter is for any line of a footer.
	MalformedFooter   = Reason{"footer", "the line does not have the table's fields, and looks like a total or a note under it; skip_footer or stop_at passes over it"}
	malformedSubtotal = Reason{"subtotal", "the line does not have the table's fields, and looks like a total among the rows; skip_lines passes over it"}
	malformedRemark   = Reason{"note", "the line does not have the table's fields, and looks like a note among the rows; skip_lines passes over it"}
	malformedTitle    = Reason{"title", "the line has one field, and looks like a title; " + underTitle + ", and if it is a row, short_rows lets it end early"}
	malformedHeader   = Reason{"other_table", "the line does not have the table's fields, and looks like the header of another table; stop_at ends the first table above it"}
	malformedSequel   = Reason{"continuation", "the line has too few fields and one text, so it may go on from the row above; skip_lines passes over it, and short_rows loads it as a row of its own"}
	malformedStranger = Reason{"misfit", "the line has too few fields, and its values are not those of their columns, so short_rows would misplace them; it has lost a cell, or belongs to another table"}
)
