package expr

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/letters"
	"github.com/flatfeed/flatfeed/transform/expr/internal/exact"
)

// join returns texts end to end, or nil if any is nil.
func (c *compiler) join(parts []textFunc) textFunc {
	texts := make([]string, len(parts))
	return func(row etl.Row) string {
		// A part may use the row's buffer, so all are worked out before it is taken.
		size := 0
		anyNil := false
		for i, part := range parts {
			texts[i] = part(row)
			size += len(texts[i])
			anyNil = anyNil || texts[i] == nilText
		}
		if anyNil || !c.state.mayWrite(size) {
			return nilText
		}
		b := row.Buffer()
		for _, text := range texts {
			b = append(b, text...)
		}
		return string(row.Value(b))
	}
}

func (c *compiler) textTest(test func(text, part string) bool, left, right term) term {
	first := c.as(textKind, left).text
	second := c.as(textKind, right).text
	return truthTerm(func(row etl.Row) truth {
		text := first(row)
		part := second(row)
		if text == nilText || part == nilText {
			return undecided
		}
		return truthOf(test(text, part))
	})
}

// matches takes only a regular expression that is written out, so that its cost is known.
func (c *compiler) matches(n *ast.BinaryNode) term {
	written, ok := n.Right.(*ast.StringNode)
	if !ok {
		return c.fail(n, "matches must be followed by a regular expression in quotes")
	}
	size, err := regexpSize(written.Value)
	if err != nil {
		return c.fail(written, "%v", err)
	}
	c.regexpSize += size
	if c.regexpSize > largestRegexp {
		return c.fail(written, "the regular expressions are too large: they may compile to %d instructions", largestRegexp)
	}
	compiled := regexp.MustCompile(written.Value) // regexpSize has done the same without an error.
	return c.textTest(func(text, _ string) bool { return compiled.MatchString(text) }, c.compile(n.Left), c.compile(written))
}

func regexpSize(expression string) (int, error) {
	parsed, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return 0, err
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return 0, err
	}
	return len(program.Inst), nil
}

func (c *compiler) recase(arg term, to letters.Case) term {
	return c.change(arg, func(row etl.Row, text string) string {
		if !c.state.mayWrite(len(text)) {
			return nilText
		}
		return string(row.Value(to.Append(row.Buffer(), text)))
	})
}

// change applies a function to a text that is not nil.
func (c *compiler) change(arg term, apply func(etl.Row, string) string) term {
	operand := c.as(textKind, arg).text
	return term{kind: textKind, neverNil: arg.neverNil, text: func(row etl.Row) string {
		text := operand(row)
		if text == nilText {
			return nilText
		}
		return apply(row, text)
	}}
}

// trim drops white space, or else the characters of its second argument.
func (c *compiler) trim(args []term) term {
	if len(args) == 1 {
		return c.change(args[0], func(_ etl.Row, text string) string { return strings.TrimSpace(text) })
	}
	characters, ok := args[1].node.(*ast.StringNode)
	if !ok {
		return c.fail(args[1].node, "the characters to trim must be in quotes")
	}
	c.spend(characters, len(characters.Value))
	return c.change(args[0], func(_ etl.Row, text string) string { return strings.Trim(text, characters.Value) })
}

func (c *compiler) length(args []term) term {
	operand := c.as(textKind, args[0]).text
	return numberTerm(func(row etl.Row) exact.Number {
		text := operand(row)
		if text == nilText {
			return exact.Nil
		}
		return exact.Int(utf8.RuneCountInString(text))
	})
}
