package scratch

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
)

// A Key encrypts or decrypts the bytes that stand at an offset of one file.
type Key func(to, from []byte, offset int64)

// NewKey returns a key that exists only in memory. It is AES in counter mode. Each key serves one file, so the counter starts at zero.
func NewKey() (Key, error) {
	secret := make([]byte, 32)
	rand.Read(secret)
	block, err := aes.NewCipher(secret)
	if err != nil {
		return nil, err
	}
	return func(to, from []byte, offset int64) {
		var counter, skipped [aes.BlockSize]byte
		binary.BigEndian.PutUint64(counter[8:], uint64(offset/aes.BlockSize))
		stream := cipher.NewCTR(block, counter[:])
		before := skipped[:offset%aes.BlockSize]
		stream.XORKeyStream(before, before)
		stream.XORKeyStream(to, from)
	}, nil
}
