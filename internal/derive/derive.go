// Package derive turns content into keys and random draws. Keys are stored in run.db,
// so the encoding here must never change.
package derive

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"math/rand/v2"
	"strconv"
	"sync"
)

var scratch = sync.Pool{New: func() any { return new([]byte) }}

func sum(parts []string) []byte {
	all := scratch.Get().(*[]byte)
	defer scratch.Put(all)
	*all = (*all)[:0]
	for _, p := range parts {
		*all = append(binary.BigEndian.AppendUint64(*all, uint64(len(p))), p...)
	}
	hash := sha256.Sum256(*all)
	return hash[:]
}

// Key hashes a list of strings. Different lists give different keys, however they are cut.
func Key(parts ...string) string { return hex.EncodeToString(sum(parts)[:16]) }

// KeyOf hashes plain data. It uses the standard library's encoder, whose bytes are stable.
func KeyOf(values ...any) string {
	b, err := json.Marshal(values)
	if err != nil {
		panic("derive.KeyOf takes plain data: " + err.Error())
	}
	return Key(string(b))
}

// Number is a uniform draw that depends only on the run's seed and the labels.
func Number(seed int64, labels ...string) uint64 {
	return binary.BigEndian.Uint64(sum(append([]string{strconv.FormatInt(seed, 10)}, labels...)))
}

// Rand is a generator that depends only on the run's seed and the labels.
func Rand(seed int64, labels ...string) *rand.Rand {
	return rand.New(rand.NewPCG(Number(seed, labels...), 0))
}
