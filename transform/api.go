// Package transform has the standard steps.
package transform

import (
	"errors"

	"github.com/flatfeed/flatfeed/etl"
)

type unbuilt struct{}

func (unbuilt) Transform(*etl.Cell) error { return errors.New("this step is not built yet") }

type Func func(text string) (string, error)

func (f Func) Transform(c *etl.Cell) error { return unbuilt{}.Transform(c) }

type MapOption func()

func IgnoreCase() MapOption                                              { return nil }
func Default(value string) MapOption                                     { return nil }
func Map(values map[string]string, options ...MapOption) etl.Transformer { return unbuilt{} }
func Chain(steps ...etl.Transformer) etl.Transformer                     { return unbuilt{} }
func Date(patterns ...string) etl.Transformer                            { return unbuilt{} }
func Replace(old, with string) etl.Transformer                           { return unbuilt{} }
func RemoveChars(chars string) etl.Transformer                           { return unbuilt{} }
func Number(decimal, group string) etl.Transformer                       { return unbuilt{} }
func Country() etl.Transformer                                           { return unbuilt{} }
func Language() etl.Transformer                                          { return unbuilt{} }
func Lower() etl.Transformer                                             { return unbuilt{} }
func Upper() etl.Transformer                                             { return unbuilt{} }
func Title() etl.Transformer                                             { return unbuilt{} }
func Trim() etl.Transformer                                              { return unbuilt{} }
func CollapseSpaces() etl.Transformer                                    { return unbuilt{} }
func StripAccents() etl.Transformer                                      { return unbuilt{} }
func NFC() etl.Transformer                                               { return unbuilt{} }
func KeepLeft(n int) etl.Transformer                                     { return unbuilt{} }
func KeepRight(n int) etl.Transformer                                    { return unbuilt{} }
func RemoveLeft(n int) etl.Transformer                                   { return unbuilt{} }
func RemoveRight(n int) etl.Transformer                                  { return unbuilt{} }
