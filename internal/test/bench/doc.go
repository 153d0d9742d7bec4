// Package bench has only benchmarks: whole loads of many shapes, through the Go
// API and through the command, at ten rows and at a million.
//
//	go test ./internal/test/bench -run '^$' -bench 'Load/large/api' -benchtime 3x
//
// Set TMPDIR to a folder in memory to leave the disk out of it, and
// FLATFEED_TEST_POSTGRES to include PostgreSQL.
package bench
