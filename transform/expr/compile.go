package expr

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/expr-lang/expr/ast"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/plain"
	"github.com/flatfeed/flatfeed/transform/expr/internal/exact"
)

// A compiler checks an expression's tree, and turns it into functions for one goroutine.
type compiler struct {
	formula    *formula
	characters []rune
	binder     *etl.Binder
	state      *evaluation

	operations, regexpSize int
	// err is the first mistake.
	err error
}

// fail notes a mistake, and returns a term that leads to no other.
func (c *compiler) fail(at ast.Node, format string, args ...any) term {
	if c.err == nil {
		c.err = c.formula.errorAt(at.Location().From, fmt.Sprintf(format, args...))
	}
	return blank(unknownKind)
}

// spend counts operations, and reports whether compiling should go on. They are counted
// here, and not in the tree, since the parser shares a node where a < b < c uses it twice.
func (c *compiler) spend(at ast.Node, operations int) bool {
	c.operations += operations
	if c.operations > mostOperations {
		c.fail(at, "the expression has more than %d operations", mostOperations)
	}
	return c.err == nil
}

func (c *compiler) compile(node ast.Node) term {
	t := blank(unknownKind)
	if c.spend(node, 1) {
		t = c.compileNode(node)
	}
	t.node = node
	return t
}

func (c *compiler) compileAll(nodes []ast.Node) []term {
	terms := make([]term, len(nodes))
	for i, node := range nodes {
		terms[i] = c.compile(node)
	}
	return terms
}

func (c *compiler) compileNode(node ast.Node) term {
	switch n := node.(type) {
	case *ast.NilNode:
		return blank(nilKind)
	case *ast.BoolNode:
		return truthTerm(constant(truthOf(n.Value)))
	case *ast.IntegerNode:
		return c.numberLiteral(n, strconv.Itoa(n.Value))
	case *ast.FloatNode:
		// The parser's float64 would make 1.21 inexact.
		return c.numberLiteral(n, string(c.characters[n.Location().From:n.Location().To]))
	case *ast.StringNode:
		if !plain.IsText(n.Value) {
			return c.fail(n, "text must be valid UTF-8 with no NUL")
		}
		return textTerm(constant(n.Value))
	case *ast.IdentifierNode:
		return c.column(n, n.Value)
	case *ast.MemberNode:
		return c.member(n)
	case *ast.UnaryNode:
		return c.unary(n)
	case *ast.BinaryNode:
		return c.binary(n)
	case *ast.ConditionalNode:
		return c.conditional(n)
	case *ast.BuiltinNode:
		return c.call(n, n.Name, n.Arguments)
	case *ast.CallNode:
		return c.call(n, n.Callee.String(), n.Arguments)
	case *ast.ArrayNode:
		return c.fail(n, "a list can only follow in")
	}
	return c.fail(node, "this is not among the operators and functions that an expression may have")
}

func (c *compiler) unary(n *ast.UnaryNode) term {
	operand := c.compile(n.Node)
	switch n.Operator {
	case "+":
		return c.as(numberKind, operand)
	case "-":
		return c.arithmetic((*exact.Register).Subtract, numberTerm(constant(exact.Int(0))), operand)
	}
	return not(c.as(truthKind, operand).truth)
}

func (c *compiler) binary(n *ast.BinaryNode) term {
	switch n.Operator {
	case "+":
		return c.sum(n)
	case "**", "^":
		return c.power(n)
	case "in":
		return c.in(n)
	case "matches":
		return c.matches(n)
	}
	left := c.compile(n.Left)
	right := c.compile(n.Right)
	switch n.Operator {
	case "-":
		return c.arithmetic((*exact.Register).Subtract, left, right)
	case "*":
		return c.arithmetic((*exact.Register).Multiply, left, right)
	case "/":
		return c.arithmetic((*exact.Register).Divide, left, right)
	case "%":
		return c.arithmetic((*exact.Register).Remainder, left, right)
	case "and", "&&":
		return and(c.as(truthKind, left).truth, c.as(truthKind, right).truth)
	case "or", "||":
		return or(c.as(truthKind, left).truth, c.as(truthKind, right).truth)
	case "==":
		return c.equal(left, right)
	case "!=":
		return not(c.equal(left, right).truth)
	case "<":
		return c.compare(left, right, verdicts{yes, no, no})
	case "<=":
		return c.compare(left, right, verdicts{yes, yes, no})
	case ">":
		return c.compare(left, right, verdicts{no, no, yes})
	case ">=":
		return c.compare(left, right, verdicts{no, yes, yes})
	case "??":
		return c.coalesce(left, right)
	case "contains":
		return c.textTest(strings.Contains, left, right)
	case "startsWith":
		return c.textTest(strings.HasPrefix, left, right)
	case "endsWith":
		return c.textTest(strings.HasSuffix, left, right)
	}
	return c.fail(n, "%s is not among the operators that an expression may have", n.Operator)
}

func (c *compiler) numberLiteral(at ast.Node, written string) term {
	digits, err := plain.AppendShifted(nil, strings.ReplaceAll(written, "_", ""), 0)
	n := exact.Nil
	if err == nil {
		n, err = new(exact.Register).Parse(string(digits))
	}
	if err != nil {
		return c.fail(at, "a number may have %d digits", exact.MaxDigits)
	}
	return numberTerm(constant(n))
}

// member compiles row["header"], and $env["column"] for a column whose name is not a word.
func (c *compiler) member(n *ast.MemberNode) term {
	owner, _ := n.Node.(*ast.IdentifierNode)
	name, _ := n.Property.(*ast.StringNode)
	switch {
	case owner == nil || name == nil:
	case owner.Value == "row":
		return textCell(c.binder.Header(name.Value))
	case owner.Value == "$env":
		return c.column(name, name.Value)
	}
	return c.fail(n, `only row has members, and each is a header in quotes: row["Order day"]`)
}

func (c *compiler) column(at ast.Node, name string) term {
	ref, columnType, found := c.binder.Column(name)
	if !found {
		return c.fail(at, "no column is called %q%s", name, suggestion(name, c.binder.Names(), `a header that is no column is row["`+name+`"], and text needs quotes`))
	}
	switch k := kindOf(columnType); k {
	case unknownKind:
		return blank(k)
	case textKind:
		return textCell(ref)
	case numberKind:
		return c.numberCell(ref)
	default:
		return termOfText(k, func(row etl.Row) string { return cmp.Or(string(row.At(ref)), nilText) })
	}
}

func textCell(ref etl.Ref) term {
	return term{kind: textKind, neverNil: true, text: func(row etl.Row) string { return string(row.At(ref)) }}
}

func (c *compiler) numberCell(ref etl.Ref) term {
	register := new(exact.Register)
	return numberTerm(func(row etl.Row) exact.Number {
		text := string(row.At(ref))
		if text == "" {
			return exact.Nil
		}
		return c.state.number(register.Parse(text))
	})
}

// suggestion ends a sentence with the choice that is nearest to a wrong word, or with other advice if none is near.
func suggestion(word string, choices []string, otherwise string) string {
	if word == "null" || word == "NULL" || word == "None" {
		return "; did you mean nil?"
	}
	best := 2 + len(word)/4
	for _, choice := range choices {
		if distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(choice)); distance < best {
			best = distance
			otherwise = "did you mean " + choice + "?"
		}
	}
	return "; " + otherwise
}
