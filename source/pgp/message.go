package pgp

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"

	"github.com/flatfeed/flatfeed/etl"
)

// A message is the plain text of one file. It gives [io.EOF] only once the file has been found sound.
type message struct {
	keys *keys
	file *watchedReader
	// input buffers the file. packets is the same, or what lies inside its armour.
	input   *bufio.Reader
	packets io.Reader
	details *openpgp.MessageDetails
	// byPassphrase is whether the passphrase was tried on the file, for want of a key that fits.
	byPassphrase bool
	err          error
}

// A watchedReader keeps the failure to read a file, which the library would hide as it does any other.
type watchedReader struct {
	content io.Reader
	err     error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.content.Read(p)
	if err != nil && err != io.EOF { // only io.EOF itself is the end
		w.err = err
	}
	return n, err
}

func (k *keys) open(_ context.Context, content io.Reader) (io.Reader, error) {
	m := &message{keys: k, file: &watchedReader{content: content}}
	m.input = bufio.NewReaderSize(m.file, 64<<10)
	if err := m.start(); err != nil {
		return nil, cmp.Or(m.file.err, err)
	}
	return m, nil
}

// start goes as far as the first byte of plain text.
func (m *message) start() (err error) {
	m.packets, err = unarmour(m.input)
	if err != nil {
		return err
	}
	ring := &keyRing{EntityList: slices.Concat(m.keys.signers, m.keys.own)}
	passphraseOnce := func(_ []openpgp.Key, symmetric bool) ([]byte, error) {
		if m.byPassphrase || !symmetric {
			return nil, pgperrors.ErrKeyIncorrect
		}
		m.byPassphrase = true
		return []byte(m.keys.passphrase), nil
	}
	m.details, err = openpgp.ReadMessage(m.packets, ring, passphraseOnce, nil)
	switch {
	case errors.Is(err, pgperrors.ErrKeyIncorrect) && !m.byPassphrase:
		return m.keys.wrongKey(ring.recipients)
	case err != nil:
		return m.undecodable(err)
	}
	return m.checkSigner()
}

// undecodable explains a failure to decode the packets. A wrong passphrase is not noticed as such:
// it gives noise, which now and then starts like a packet and fails only when it is read.
func (m *message) undecodable(err error) error {
	if m.byPassphrase {
		return refusal("the file is encrypted with a passphrase other than the one given, or is damaged")
	}
	return damaged(err)
}

// unarmour returns the packets of a file, whether it is binary or text.
func unarmour(input *bufio.Reader) (io.Reader, error) {
	head, _ := input.Peek(4 << 10) // a shorter file is no fault, and any other is met again
	if !bytes.Contains(head, []byte(armorStart)) {
		if len(head) == 0 || head[0] < 0x80 || bytes.HasPrefix(head, []byte("\xef\xbb\xbf")) {
			return nil, errors.New("the file is not in the OpenPGP format, as its name says: if it comes unencrypted, end its name in .csv")
		}
		return input, nil
	}
	block, err := armor.Decode(input)
	if err != nil {
		return nil, damaged(err)
	}
	if block.Type != "PGP MESSAGE" {
		return nil, fmt.Errorf("the file holds a %.40q, and not a message as gpg --encrypt or --sign writes one", block.Type)
	}
	return block.Body, nil
}

// A keyRing notes the keys that a file is encrypted for, which the library tells only if it can be decrypted.
type keyRing struct {
	openpgp.EntityList
	recipients []uint64
}

func (r *keyRing) KeysById(id uint64) []openpgp.Key { //nolint:revive // the library names it
	r.recipients = append(r.recipients, id)
	return r.EntityList.KeysById(id)
}

func (k *keys) wrongKey(recipients []uint64) error {
	var own []uint64
	for _, entity := range k.own {
		for _, key := range decryptingKeys(entity) {
			if slices.Contains(recipients, key.KeyId) {
				return damaged(errors.New("its session key cannot be decrypted"))
			}
			own = append(own, key.KeyId)
		}
	}
	return refusal("the file is encrypted for key %s, and key_file has %s", keyIDs(recipients, "(not named)"), keyIDs(own, "none"))
}

func keyIDs(ids []uint64, none string) string {
	const most = 10
	var names []string
	for _, id := range ids[:min(len(ids), most)] {
		names = append(names, fmt.Sprintf("%016X", id))
	}
	return cmp.Or(strings.Join(names, ", "), none)
}

// checkSigner refuses a file that does not even claim a signature which would do.
func (m *message) checkSigner() error {
	switch d := m.details; {
	case len(m.keys.signers) == 0:
		return nil
	case !d.IsSigned:
		return refusal("the file is not signed, and signed_by demands it")
	case d.SignedBy == nil || !slices.Contains(m.keys.signers, d.SignedBy.Entity):
		return refusal("the file is signed by key %016X, which is not in signed_by", d.SignedByKeyId)
	}
	return nil
}

func (m *message) Read(p []byte) (int, error) {
	if m.err != nil {
		return 0, m.err
	}
	n, err := m.details.UnverifiedBody.Read(p)
	switch {
	case err == io.EOF: //nolint:errorlint // only io.EOF itself is the end
		err = m.verify()
		m.err = cmp.Or(m.file.err, err, io.EOF)
	case err != nil:
		m.err = cmp.Or(m.file.err, m.undecodable(err))
	}
	return n, m.err
}

// verify is called at the end of the plain text, when the library has checked its integrity.
func (m *message) verify() error {
	d := m.details
	if len(m.keys.signers) > 0 && (d.SignatureError != nil || d.Signature == nil) {
		return refusal("the file's signature does not hold for signed_by: %w", cmp.Or(d.SignatureError, errors.New("it is missing")))
	}
	if d.SignedBy != nil && d.SignatureError != nil && !d.IsEncrypted {
		return damaged(d.SignatureError)
	}
	return m.checkEnd()
}

// checkEnd refuses a second message after the first, whose rows would be lost.
func (m *message) checkEnd() error {
	const mostPadding = 1 << 20
	rest, err := io.ReadAll(io.LimitReader(m.packets, mostPadding))
	if err != nil {
		return damaged(err)
	}
	afterArmour, err := io.ReadAll(io.LimitReader(m.input, mostPadding))
	if err != nil {
		return err
	}
	if len(bytes.Trim(rest, "\x00\r\n")) > 0 || bytes.Contains(afterArmour, []byte(armorStart)) {
		return errors.New("the file goes on after its OpenPGP message: have each message sent as a file of its own")
	}
	return nil
}

func refusal(format string, args ...any) error {
	return &etl.SettingError{Setting: "pgp", Err: fmt.Errorf(format, args...)}
}

func damaged(err error) error {
	if unsupported, ok := errors.AsType[pgperrors.UnsupportedError](err); ok {
		return fmt.Errorf("the OpenPGP data is damaged, or is of a kind that cannot be trusted or read: %s", string(unsupported))
	}
	return fmt.Errorf("the OpenPGP data is cut short or corrupt (%s): have the file sent again", strings.TrimPrefix(err.Error(), "openpgp: "))
}
