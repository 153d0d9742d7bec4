// Package encode writes delimited text and JSON strings without allocating.
package encode
