package expr

import (
	"maps"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/flatfeed/flatfeed/internal/letters"
)

// A function is one that an expression may call.
type function struct {
	// fewest and most are counts of arguments, and usage shows them.
	fewest, most int
	usage        string
	compile      func(args []term) term
}

func (c *compiler) functions() map[string]function {
	return map[string]function{
		"abs":    {1, 1, "abs(number)", c.abs},
		"round":  {1, 2, "round(number) or round(number, digits)", c.round},
		"min":    {2, mostOperations, "min(a, b, ...)", func(args []term) term { return c.extreme(args, -1) }},
		"max":    {2, mostOperations, "max(a, b, ...)", func(args []term) term { return c.extreme(args, +1) }},
		"len":    {1, 1, "len(text)", c.length},
		"lower":  {1, 1, "lower(text)", func(args []term) term { return c.recase(args[0], letters.Lower()) }},
		"upper":  {1, 1, "upper(text)", func(args []term) term { return c.recase(args[0], letters.Upper()) }},
		"trim":   {1, 2, "trim(text) or trim(text, characters)", c.trim},
		"string": {1, 1, "string(value)", func(args []term) term { return textTerm(c.stringOf(args[0], false)) }},
	}
}

func (c *compiler) call(at ast.Node, name string, args []ast.Node) term {
	functions := c.functions()
	f, found := functions[name]
	if !found {
		names := slices.Sorted(maps.Keys(functions))
		return c.fail(at, "no function is called %q%s", name, suggestion(name, names, "there are "+strings.Join(names, ", ")))
	}
	if len(args) < f.fewest || len(args) > f.most {
		return c.fail(at, "%s has the wrong number of arguments: write %s", name, f.usage)
	}
	return f.compile(c.compileAll(args))
}
