// Package flatfeed loads flat files into tables. It fetches a delivered file,
// transforms and validates each row, writes it by a mode such as
// CREATE_OR_UPDATE, and hands back every refused row, with its reason, in a file
// that can be corrected and loaded again.
//
// This package has no code. Start with [github.com/flatfeed/flatfeed/etl], whose
// Pipeline is one load, and fill it in from these:
//
//   - [github.com/flatfeed/flatfeed/source]: files, streams and rows in memory; below it, workbooks and remote locations
//   - [github.com/flatfeed/flatfeed/transform] and [github.com/flatfeed/flatfeed/validate]: steps and rules for a column
//   - [github.com/flatfeed/flatfeed/sink]: memory, files and your own code; below it, SQLite and PostgreSQL
//   - [github.com/flatfeed/flatfeed/reject]: where refused rows go
//
// To load what is delivered to a folder or a server, each file exactly once, use
// [github.com/flatfeed/flatfeed/etl/job]. Beside it are packages that run jobs on
// a schedule, report on them, serve them over HTTP, and read them from YAML.
//
// Five things always hold:
//
//  1. Every row is accounted for: read = created + updated + deleted + unchanged + rejected.
//  2. The result is that of applying the rows one at a time, in file order.
//  3. A load is all or nothing, and a job with a ledger does it once.
//  4. A value is stored exactly, changed by a declared step, or rejected.
//  5. A reject file is an input file.
package flatfeed
