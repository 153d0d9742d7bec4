// Package pgp reads files that are encrypted or signed with OpenPGP, as GnuPG writes them.
//
// A file is decrypted as it is read. Its integrity and its signature are known only after
// its last byte, so a load commits only then, and any temporary copy is encrypted again.
package pgp

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/flatfeed/flatfeed/source"
)

// Config names the keys. It needs at least one of its fields.
type Config struct {
	// KeyFile is the path of one or more secret keys, as gpg --export-secret-keys writes them, with or without --armor.
	KeyFile string
	// Passphrase unlocks KeyFile. It also decrypts a file that was encrypted with a passphrase and no key.
	Passphrase string
	// SignedBy is the path of one or more public keys. A file that none of them has signed is then refused.
	SignedBy string
}

// New reads the keys, and returns the wrapper for .pgp, .gpg and .asc files. Hand it to [source.Wrappers].
func New(config Config) (source.Wrapper, error) {
	if config == (Config{}) {
		return source.Wrapper{}, errors.New("pgp needs key_file, passphrase or signed_by")
	}
	own, err := readSecretKeys(config.KeyFile, config.Passphrase)
	if err != nil {
		return source.Wrapper{}, err
	}
	signers, err := readKeys("signed_by", config.SignedBy)
	if err != nil {
		return source.Wrapper{}, err
	}
	k := &keys{own: own, signers: signers, passphrase: config.Passphrase}
	return source.Wrapper{
		Name:         "pgp",
		Extensions:   []string{"pgp", "gpg", "asc"},
		Open:         k.open,
		Confidential: true,
		Required:     config.SignedBy != "",
	}, nil
}

// keys never change, so any number of files may be read with them at once.
type keys struct {
	own, signers openpgp.EntityList
	passphrase   string
}

const armorStart = "-----BEGIN PGP"

// readKeys returns none for an empty path.
func readKeys(setting, path string) (openpgp.EntityList, error) {
	if path == "" {
		return nil, nil
	}
	if strings.Contains(path, armorStart) {
		return nil, fmt.Errorf("%s is the path of a key, not the key itself", setting)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", setting, err)
	}
	entities, err := parseKeys(content)
	if err == nil && len(entities) == 0 {
		err = errors.New("it is empty")
	}
	if err != nil {
		return nil, fmt.Errorf("%s %s does not hold OpenPGP keys: %w", setting, path, err)
	}
	return entities, nil
}

// parseKeys reads binary keys, or any number of armoured blocks of them.
func parseKeys(content []byte) (openpgp.EntityList, error) {
	blocks := bytes.Split(content, []byte(armorStart))
	if len(blocks) == 1 {
		return openpgp.ReadKeyRing(bytes.NewReader(content))
	}
	var all openpgp.EntityList
	for _, block := range blocks[1:] {
		entities, err := openpgp.ReadArmoredKeyRing(strings.NewReader(armorStart + string(block)))
		if err != nil {
			return nil, err
		}
		all = append(all, entities...)
	}
	return all, nil
}

func readSecretKeys(path, passphrase string) (openpgp.EntityList, error) {
	entities, err := readKeys("key_file", path)
	if err != nil {
		return nil, err
	}
	for _, entity := range entities {
		if entity.PrivateKey == nil {
			return nil, fmt.Errorf("key_file %s holds a public key, which cannot decrypt: export the secret one", path)
		}
		for _, key := range decryptingKeys(entity) {
			if key.Encrypted && passphrase == "" {
				return nil, fmt.Errorf("key_file %s is locked: give its passphrase", path)
			}
			if err := key.Decrypt([]byte(passphrase)); err != nil {
				return nil, fmt.Errorf("passphrase does not unlock key %s in key_file %s", key.KeyIdString(), path)
			}
		}
	}
	return entities, nil
}

// decryptingKeys leaves out the keys that only sign, since each takes a deliberate while to unlock.
func decryptingKeys(entity *openpgp.Entity) (found []*packet.PrivateKey) {
	add := func(key *packet.PrivateKey, usage *packet.Signature) {
		onlySigns := usage != nil && usage.FlagsValid && !usage.FlagEncryptCommunications && !usage.FlagEncryptStorage
		if key != nil && !key.Dummy() && !onlySigns {
			found = append(found, key)
		}
	}
	usage, _ := entity.PrimarySelfSignature()
	add(entity.PrivateKey, usage)
	for _, subkey := range entity.Subkeys {
		add(subkey.PrivateKey, subkey.Sig)
	}
	return found
}
