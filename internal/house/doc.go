// Package house has only tests: of the module's layout, and of its manual.
package house
