// Package fsutil has what flatfeed needs of local files: writing one atomically,
// spooling a stream to one, and checking and cleaning their names.
package fsutil
