package expr

import (
	"errors"
	"time"

	"github.com/expr-lang/expr/ast"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/plain"
	"github.com/flatfeed/flatfeed/internal/text/arena"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/transform/expr/internal/exact"
)

// A kind is the type of a term, as an error words it.
type kind string

const (
	numberKind   kind = "a number"
	textKind     kind = "text"
	truthKind    kind = "true or false"
	dateKind     kind = "a date"
	dateTimeKind kind = "a date and time"
	// nilKind is that of nil itself, which fits anywhere.
	nilKind kind = "nil"
	// unknownKind fits anywhere too. It is that of a column whose table has not been
	// looked at, and of a part with a mistake. Such an expression is checked, and never run.
	unknownKind kind = "unknown"
)

func kindOf(t etl.Type) kind {
	switch t {
	case etl.Integer, etl.Decimal, etl.Float:
		return numberKind
	case etl.String:
		return textKind
	case etl.Boolean:
		return truthKind
	case etl.Date:
		return dateKind
	case etl.DateTime:
		return dateTimeKind
	}
	return unknownKind
}

func (k kind) isTime() bool { return k == dateKind || k == dateTimeKind }

// A term is a compiled part of an expression. It has the function for its kind.
// Dates and times are text in their plain form, whose order is theirs.
type term struct {
	kind   kind
	node   ast.Node
	number numberFunc
	text   textFunc
	truth  truthFunc
	// neverNil marks a cell of text, which is "" when it is empty.
	neverNil bool
}

func numberTerm(f numberFunc) term { return term{kind: numberKind, number: f} }
func textTerm(f textFunc) term     { return term{kind: textKind, text: f} }
func truthTerm(f truthFunc) term   { return term{kind: truthKind, truth: f} }

func constant[T any](value T) func(etl.Row) T { return func(etl.Row) T { return value } }

// blank returns a term that is nil, whichever function is called.
func blank(k kind) term {
	return term{kind: k, number: constant(exact.Nil), text: constant(nilText), truth: constant(undecided)}
}

// as returns a term as one of a kind, or notes a mistake. A date serves as its midnight, and quoted text as a date or a time.
func (c *compiler) as(want kind, t term) term {
	literal, isLiteral := t.node.(*ast.StringNode)
	switch {
	case t.kind == want:
		return t
	case t.kind == nilKind || t.kind == unknownKind || want == unknownKind:
		return blank(want)
	case t.kind == dateKind && want == dateTimeKind:
		return c.midnight(t)
	case isLiteral && want.isTime():
		return c.timeLiteral(want, literal)
	}
	advice := ""
	if t.kind == textKind && t.neverNil {
		advice = "; a column is text unless it is given another type"
	} else if want == textKind {
		advice = "; string() makes text of it"
	}
	return c.fail(t.node, "%s is %s, where %s is needed%s", describe(t.node), t.kind, want, advice)
}

// describe quotes a part of an expression, unless it is long.
func describe(node ast.Node) string {
	switch node.(type) {
	case *ast.IdentifierNode, *ast.MemberNode, *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		return node.String()
	}
	return "this part"
}

func (c *compiler) timeLiteral(want kind, literal *ast.StringNode) term {
	columnType := etl.Date
	if want == dateTimeKind {
		columnType = etl.DateTime
	}
	value, err := columnType.Parse(literal.Value, c.binder.Zone())
	if violation, ok := errors.AsType[*reject.Violation](err); ok {
		return c.fail(literal, "%s is not %s: %s", literal, want, violation.Message)
	}
	if value == etl.Null {
		return c.fail(literal, `%s that is empty is nil, and not ""`, want)
	}
	return term{kind: want, text: constant(string(value))}
}

// midnight returns the start of a date in the load's zone.
func (c *compiler) midnight(date term) term {
	convert := plain.DateTime(c.binder.Zone())
	texts := new(arena.Arena)
	return term{kind: dateTimeKind, text: func(row etl.Row) string {
		text := date.text(row)
		if text == nilText {
			return nilText
		}
		instant, err := convert(text, texts)
		if err != nil {
			// Some zones skip midnight when the clocks go forward, and the day starts an hour on.
			instant, err = convert(text+" 01:00", texts)
		}
		if err != nil {
			c.state.fail(err)
			return nilText
		}
		return instant
	}}
}

// unify converts terms to the one kind that they can all be, and returns that.
func (c *compiler) unify(terms ...*term) kind {
	common := nilKind
	for _, t := range terms {
		switch {
		case t.kind == unknownKind, common == nilKind:
			common = t.kind
		case common == textKind && t.kind.isTime(), common == dateKind && t.kind == dateTimeKind:
			common = t.kind
		}
	}
	for _, t := range terms {
		*t = c.as(common, *t)
	}
	return common
}

// spelled returns a term that is not a number as text in its plain form.
func (t term) spelled() textFunc {
	if t.kind == truthKind {
		decide := t.truth
		return func(row etl.Row) string { return decide(row).text() }
	}
	return t.text
}

// termOfText is the reverse of [term.spelled].
func termOfText(k kind, text textFunc) term {
	switch k {
	case truthKind:
		return truthTerm(func(row etl.Row) truth { return truthOfText(text(row)) })
	case nilKind, unknownKind:
		return blank(k)
	}
	return term{kind: k, text: text}
}

// stringOf returns any term as text that a column's type reads back as the same value.
// Digits that never end fail the row, unless approximate is set.
func (c *compiler) stringOf(t term, approximate bool) textFunc {
	switch t.kind {
	case numberKind:
		register := new(exact.Register)
		return func(row etl.Row) string {
			n := t.number(row)
			if n.IsNil() {
				return nilText
			}
			b, err := register.Append(row.Buffer(), n, approximate)
			if err != nil {
				c.state.fail(err)
				return nilText
			}
			return string(row.Value(b))
		}
	case dateTimeKind:
		return c.join([]textFunc{t.text, constant("Z")})
	}
	return t.spelled()
}

// result returns the whole expression as text for its column's type to read.
func (c *compiler) result(t term) textFunc {
	want := kindOf(c.binder.Result())
	switch {
	case c.binder.IsCondition():
		return c.as(truthKind, t).spelled()
	case t.kind == dateTimeKind && want == dateKind:
		return c.wallClock(t)
	case t.kind == textKind, want == textKind, want == unknownKind, t.kind.isTime() && want.isTime(), t.kind == numberKind && want == truthKind:
		// The column's type will read it, or reject it.
	default:
		t = c.as(want, t)
	}
	return c.stringOf(t, c.binder.Result() == etl.Float)
}

// wallClock returns a time as it is in the load's zone, so that a column of dates takes midnight there.
func (c *compiler) wallClock(t term) textFunc {
	zone := c.binder.Zone()
	return func(row etl.Row) string {
		text := t.text(row)
		if text == nilText {
			return nilText
		}
		return string(row.Value(plain.Time(text).In(zone).AppendFormat(row.Buffer(), time.DateTime+".999999")))
	}
}
