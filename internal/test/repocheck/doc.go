// Package repocheck has only tests: of the module's layout, and of its manual.
package repocheck
