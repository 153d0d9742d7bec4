package expr

import (
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/transform/expr/internal/exact"
)

func not(operand truthFunc) term {
	return truthTerm(func(row etl.Row) truth { return -operand(row) })
}

func and(left, right truthFunc) term {
	return truthTerm(func(row etl.Row) truth {
		first := left(row)
		if first == no {
			return no
		}
		return min(first, right(row))
	})
}

func or(left, right truthFunc) term {
	return truthTerm(func(row etl.Row) truth {
		first := left(row)
		if first == yes {
			return yes
		}
		return max(first, right(row))
	})
}

// An ordering is what ??, min and max need to know of values of one form.
type ordering[T any] struct {
	isNil   func(T) bool
	compare func(a, b T) int
}

func numberOrdering() ordering[exact.Number] {
	return ordering[exact.Number]{exact.Number.IsNil, new(exact.Register).Compare}
}

var textOrdering = ordering[string]{func(text string) bool { return text == nilText }, strings.Compare}

// verdicts has a comparison's result for a left side that is below the right, equal to it, and above it.
type verdicts [3]truth

func (c *compiler) compare(left, right term, v verdicts) term {
	if left.kind == nilKind || right.kind == nilKind {
		return c.fail(left.node, "only == and != can compare with nil")
	}
	if c.unify(&left, &right) == numberKind {
		return compareNumbers(left.number, right.number, v)
	}
	return compareTexts(left.spelled(), right.spelled(), v)
}

func compareNumbers(left, right numberFunc, v verdicts) term {
	register := new(exact.Register)
	return truthTerm(func(row etl.Row) truth {
		a := left(row)
		b := right(row)
		if a.IsNil() || b.IsNil() {
			return undecided
		}
		return v[register.Compare(a, b)+1]
	})
}

func compareTexts(left, right textFunc, v verdicts) term {
	return truthTerm(func(row etl.Row) truth {
		a := left(row)
		b := right(row)
		switch {
		case a == nilText || b == nilText:
			return undecided
		case a == b:
			return v[1]
		case v[0] == v[2] || a < b: // Equality needs no order.
			return v[0]
		}
		return v[2]
	})
}

// equal leaves a comparison with an empty cell undecided, unless the other side is nil itself.
func (c *compiler) equal(left, right term) term {
	switch {
	case left.kind == nilKind:
		return c.isNil(right)
	case right.kind == nilKind:
		return c.isNil(left)
	}
	return c.compare(left, right, verdicts{no, yes, no})
}

func (c *compiler) isNil(t term) term {
	c.refuseNeverNil(t)
	if t.kind == numberKind {
		return truthTerm(func(row etl.Row) truth { return truthOf(t.number(row).IsNil()) })
	}
	text := t.spelled()
	return truthTerm(func(row etl.Row) truth { return truthOf(text(row) == nilText) })
}

// refuseNeverNil catches a test for nil that could only ever fail.
func (c *compiler) refuseNeverNil(t term) {
	if t.neverNil {
		c.fail(t.node, `%s is text, which is never nil: to find an empty cell, compare it with ""`, describe(t.node))
	}
}

// in is == with each item of a list, joined by or.
func (c *compiler) in(n *ast.BinaryNode) term {
	list, ok := n.Right.(*ast.ArrayNode)
	if !ok {
		return c.fail(n, `in must be followed by a list, such as ["a", "b"]; a range is 1 <= x <= 9, and text has contains`)
	}
	sought := c.compile(n.Left)
	items := c.compileAll(list.Nodes)
	if sought.kind == textKind && !slices.ContainsFunc(items, func(t term) bool { return !isQuoted(t) }) {
		return inSet(sought.text, list.Nodes)
	}
	found := truthTerm(constant(no))
	for _, item := range items {
		// Each comparison works the left side out again, so each counts against the limit.
		found = or(found.truth, c.equal(c.compile(n.Left), item).truth)
	}
	return found
}

func inSet(sought textFunc, quoted []ast.Node) term {
	set := make(map[string]bool, len(quoted))
	for _, node := range quoted {
		set[node.(*ast.StringNode).Value] = true
	}
	return truthTerm(func(row etl.Row) truth {
		text := sought(row)
		if text == nilText {
			return undecided
		}
		return truthOf(set[text])
	})
}

// conditional takes the second branch for a condition that is nil, as SQL's CASE does.
func (c *compiler) conditional(n *ast.ConditionalNode) term {
	condition := c.as(truthKind, c.compile(n.Cond)).truth
	then := c.compile(n.Exp1)
	otherwise := c.compile(n.Exp2)
	k := c.unify(&then, &otherwise)
	if k == numberKind {
		return numberTerm(choose(condition, then.number, otherwise.number))
	}
	return termOfText(k, choose(condition, then.spelled(), otherwise.spelled()))
}

func choose[T any](condition truthFunc, then, otherwise func(etl.Row) T) func(etl.Row) T {
	return func(row etl.Row) T {
		if condition(row) == yes {
			return then(row)
		}
		return otherwise(row)
	}
}

func (c *compiler) coalesce(first, fallback term) term {
	c.refuseNeverNil(first)
	k := c.unify(&first, &fallback)
	if k == numberKind {
		return numberTerm(numberOrdering().coalesce(first.number, fallback.number))
	}
	return termOfText(k, textOrdering.coalesce(first.spelled(), fallback.spelled()))
}

func (o ordering[T]) coalesce(first, fallback func(etl.Row) T) func(etl.Row) T {
	return func(row etl.Row) T {
		if value := first(row); !o.isNil(value) {
			return value
		}
		return fallback(row)
	}
}

// extreme is min for a direction of -1, and max for +1. It is nil if any argument is.
func (c *compiler) extreme(args []term, direction int) term {
	all := make([]*term, len(args))
	for i := range args {
		all[i] = &args[i]
	}
	k := c.unify(all...)
	best := args[0]
	for _, next := range args[1:] {
		if k == numberKind {
			best = numberTerm(numberOrdering().extreme(best.number, next.number, direction))
		} else {
			best = termOfText(k, textOrdering.extreme(best.spelled(), next.spelled(), direction))
		}
	}
	return best
}

func (o ordering[T]) extreme(left, right func(etl.Row) T, direction int) func(etl.Row) T {
	return func(row etl.Row) T {
		a := left(row)
		b := right(row)
		if o.isNil(a) || (!o.isNil(b) && o.compare(a, b) == direction) {
			return a
		}
		return b
	}
}
