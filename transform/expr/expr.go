// Package expr makes a computed column, a check or a skip from an expression, such as
//
//	side == "S" ? -amount : round(qty * price, 2)
//
// The syntax is that of Expr (https://expr-lang.org), with the operators and functions that
// docs/expressions.md lists. A name is a column, transformed and typed, and row["Order day"]
// is a header's text as it was sent. Nothing loops, and nothing reaches outside the row.
//
// Arithmetic is exact. An empty cell of text is "", and any other is nil, which behaves as NULL does in SQL.
//
// A program can do the same with a Go function: see [etl.Column.Compute].
package expr

import (
	"errors"
	"fmt"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/text/borrow"
)

// The limits that make it safe to take an expression from anyone.
const (
	// longestSource is in bytes.
	longestSource = 16 << 10
	// mostOperations counts names, values, operators and calls.
	mostOperations = 2000
	// largestRegexp counts the instructions of all of an expression's regular expressions, which bound the work for a character.
	largestRegexp = 2000
	// longestText is the most bytes that an expression may write for one row.
	longestText = 1 << 20
)

// New returns an expression as a formula, which may be shared by pipelines and goroutines.
// A mistake in it comes back, as an [Error], from [etl.Pipeline.Check] and [etl.Pipeline.Run].
func New(source string) etl.Formula {
	f := &formula{source: source}
	if len(source) > longestSource {
		f.err = f.errorAt(0, fmt.Sprintf("the expression has %d bytes, and may have %d", len(source), longestSource))
		return f
	}
	tree, err := parser.Parse(source)
	if syntax, ok := errors.AsType[*file.Error](err); ok {
		err = f.errorAt(syntax.From, plainWords(syntax.Message))
	}
	f.root = tree.Node
	f.err = err
	return f
}

// plainWords rewords the parser's commonest complaints.
func plainWords(message string) string {
	switch message {
	case "unexpected token EOF":
		return "the expression ends too soon"
	case `unexpected token Operator("=")`:
		return "= compares nothing: write =="
	}
	return message
}

// An Error is a mistake in an expression.
type Error struct {
	// Line and Column are its place in the expression, from 1, in characters.
	Line, Column int
	Message      string
}

// Error returns the place and the message.
func (e *Error) Error() string {
	if e.Line > 1 {
		return fmt.Sprintf("at character %d of the expression's line %d: %s", e.Column, e.Line, e.Message)
	}
	return fmt.Sprintf("at character %d: %s", e.Column, e.Message)
}

type formula struct {
	borrow.Only
	source string
	root   ast.Node
	err    error
}

// String returns the expression on one line. A check with no message of its own quotes it.
func (f *formula) String() string { return strings.Join(strings.Fields(f.source), " ") }

// errorAt takes a position in characters, from 0.
func (f *formula) errorAt(position int, message string) *Error {
	place := (&file.Error{Location: file.Location{From: position}}).Bind(file.NewSource(f.source))
	return &Error{place.Line, place.Column + 1, message}
}

// Bind implements [etl.Formula].
func (f *formula) Bind(b *etl.Binder) (func(etl.Row) (etl.Value, error), error) {
	if f.err != nil {
		return nil, f.err
	}
	state := new(evaluation)
	c := &compiler{formula: f, characters: []rune(f.source), binder: b, state: state}
	result := c.result(c.compile(f.root))
	if c.err != nil {
		return nil, c.err
	}
	return func(row etl.Row) (etl.Value, error) {
		state.written = 0
		text := result(row)
		if err := state.err; err != nil {
			state.err = nil
			return etl.Null, err
		}
		if text == nilText {
			return etl.Null, nil
		}
		return etl.Value(text), nil
	}, nil
}
