package derive

import (
	"crypto/sha256"
	"encoding"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
)

// Prefix is the SHA-256 state after Key has hashed its first part, as hash.Hash marshals it, in base64.
// It reproduces stored keys when the text of that part is no longer available.
type Prefix string

// ComputeKey returns Key(first, part), where first is the text that p was computed from.
func (p Prefix) ComputeKey(part string) (string, error) {
	state, err := base64.StdEncoding.DecodeString(string(p))
	if err != nil {
		return "", fmt.Errorf("decoding the key prefix: %w", err)
	}
	hash := sha256.New()
	err = hash.(encoding.BinaryUnmarshaler).UnmarshalBinary(state)
	if err != nil {
		return "", fmt.Errorf("restoring the SHA-256 state of the key prefix: %w", err)
	}
	hash.Write(binary.BigEndian.AppendUint64(nil, uint64(len(part))))
	hash.Write([]byte(part))
	return hex.EncodeToString(hash.Sum(nil)[:16]), nil
}
