package expr

import (
	"slices"

	"github.com/expr-lang/expr/ast"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/transform/expr/internal/exact"
)

// An operation is a method of [exact.Register], or a function like one.
type operation = func(r *exact.Register, a, b exact.Number) (exact.Number, error)

// arithmetic applies an operation to two numbers. The result is nil if either is.
func (c *compiler) arithmetic(operate operation, left, right term) term {
	first := c.as(numberKind, left).number
	second := c.as(numberKind, right).number
	register := new(exact.Register)
	return numberTerm(func(row etl.Row) exact.Number {
		a := first(row)
		b := second(row)
		if a.IsNil() || b.IsNil() {
			return exact.Nil
		}
		return c.state.number(operate(register, a, b))
	})
}

// sum compiles a whole run of +, so that text is joined in one go.
func (c *compiler) sum(n *ast.BinaryNode) term {
	operands := c.compileAll(addends(n))
	has := func(k kind) bool { return slices.ContainsFunc(operands, func(t term) bool { return t.kind == k }) }
	switch {
	case has(textKind) && !has(numberKind), slices.ContainsFunc(operands, isQuoted):
		parts := make([]textFunc, len(operands))
		for i, operand := range operands {
			parts[i] = c.as(textKind, operand).text
		}
		return textTerm(c.join(parts))
	case has(unknownKind) && !has(numberKind):
		return blank(unknownKind)
	}
	total := operands[0]
	for _, operand := range operands[1:] {
		total = c.arithmetic((*exact.Register).Add, total, operand)
	}
	return total
}

func isQuoted(t term) bool {
	_, quoted := t.node.(*ast.StringNode)
	return quoted
}

func addends(node ast.Node) []ast.Node {
	if sum, ok := node.(*ast.BinaryNode); ok && sum.Operator == "+" {
		return append(addends(sum.Left), sum.Right)
	}
	return []ast.Node{node}
}

// power takes only an exponent that is written out, so that its cost is known.
func (c *compiler) power(n *ast.BinaryNode) term {
	exponent, ok := n.Right.(*ast.IntegerNode)
	if !ok {
		return c.fail(n, "%s must be followed by a whole number that is written out, such as 2", n.Operator)
	}
	c.spend(n, min(exponent.Value, mostOperations))
	raise := func(r *exact.Register, base, product exact.Number) (_ exact.Number, err error) {
		for i := 0; i < exponent.Value && err == nil; i++ {
			product, err = r.Multiply(product, base)
		}
		return product, err
	}
	return c.arithmetic(raise, c.compile(n.Left), numberTerm(constant(exact.Int(1))))
}

func (c *compiler) abs(args []term) term {
	abs := func(r *exact.Register, zero, n exact.Number) (exact.Number, error) {
		if n.Sign() < 0 {
			return r.Subtract(zero, n)
		}
		return n, nil
	}
	return c.arithmetic(abs, numberTerm(constant(exact.Int(0))), args[0])
}

func (c *compiler) round(args []term) term {
	digits := numberTerm(constant(exact.Int(0)))
	if len(args) == 2 {
		digits = args[1]
	}
	switch written := digits.node.(type) {
	case *ast.IntegerNode:
		if written.Value > exact.MaxDigits {
			return c.fail(written, "round takes at most %d digits", exact.MaxDigits)
		}
	case *ast.UnaryNode, *ast.FloatNode:
		return c.fail(written, "round takes a whole number of digits from 0 on")
	}
	return c.arithmetic(round, args[0], digits)
}

func round(r *exact.Register, n, digits exact.Number) (exact.Number, error) {
	count, whole := digits.Int()
	if !whole || count < 0 || count > exact.MaxDigits {
		return exact.Nil, errRoundDigits
	}
	return r.Round(n, count)
}
