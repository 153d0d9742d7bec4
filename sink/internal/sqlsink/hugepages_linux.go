package sqlsink

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// adviseHugePages asks for large pages under memory that is read at random, where finding a small page takes longer than the read.
func adviseHugePages(block []byte) {
	toPage := int(-uintptr(unsafe.Pointer(unsafe.SliceData(block))) % uintptr(os.Getpagesize()))
	if toPage < len(block) {
		_ = unix.Madvise(block[toPage:], unix.MADV_HUGEPAGE) // without them the memory is only slower
	}
}
