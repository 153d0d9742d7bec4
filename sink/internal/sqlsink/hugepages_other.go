//go:build !linux

package sqlsink

func adviseHugePages([]byte) {}
