package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

// spaceCollections keeps the collector from running every few MiB of a file, as it would since
// a load keeps so little alive. It returns memory that counts as alive and is never touched,
// which the caller must keep. GOGC, if it is set, still holds.
func spaceCollections() (ballast []byte) {
	const (
		size = 26 << 20
		// The first collection comes at this percentage of 4 MiB: past the ballast, so that a small run has none.
		firstPercent = 1000
		// The later ones keep a load that does need memory from doubling it.
		laterPercent = 50
	)
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(firstPercent)
		garbage := new([64]byte)
		runtime.AddCleanup(garbage, func(percent int) { debug.SetGCPercent(percent) }, laterPercent)
	}
	return make([]byte, size)
}
