package pipeline

import (
	"cmp"
	"hash/fnv"
	"math"
	"strings"

	"specalign/internal/derive"
	"specalign/internal/record"
	"specalign/internal/words"
)

const (
	// A prompt is compared with those that share one of its bands. Of prompts at sameness, that misses 1 in 4,000.
	bands, rowsPerBand = 16, 4
	// sameness is the share of three-word runs from which two prompts count as one.
	sameness = 0.8
	// mostCompared bounds the comparisons in each band, which keeps the filter linear.
	mostCompared = 16
	perBlock     = 1024
	// Length outliers in one direction may outnumber those in the other by minLengthSkew, or by one pair in pairsPerLengthSkew.
	minLengthSkew, pairsPerLengthSkew = 20, 3
)

// signature is the low byte of each of a text's MinHashes. Two bytes agree by chance too rarely to matter.
type signature [128]byte

type kept struct {
	signature signature
	// before is the number of the last pair that had the same band, for each band.
	before [bands]int32
}

// filter refuses a pair whose user turns, by MinHash, or whose chosen text an earlier pair has, and one whose rules have their share.
// It numbers pairs from 1 in the order admitted, and keeps about 400 bytes for each.
type filter struct {
	// blocks hold no pointers, so the garbage collector need not go through them.
	blocks []*[perBlock]kept
	count  int32
	// latest maps a band's bytes, and texts the hash of an exact prompt or chosen answer, to a pair's number.
	latest [bands]map[[rowsPerBand]byte]int32
	texts  map[uint64]int32
	shares shares
	// lengthSkew is the count of length outliers whose chosen side is longer, less those whose rejected side is.
	lengthSkew int
}

func newFilter(balance float64) *filter {
	f := &filter{texts: map[uint64]int32{}, shares: newShares(balance)}
	for i := range f.latest {
		f.latest[i] = map[[rowsPerBand]byte]int32{}
	}
	return f
}

func (f *filter) numbered(n int32) *kept { return &f.blocks[(n-1)/perBlock][(n-1)%perBlock] }

func pairID(number int32) string { return record.ID("pair", int(number)-1) }

// admit remembers the pair, or returns why it is refused. The same words about other facts are
// another prompt, and a look-alike is meant to be close to its original.
func (f *filter) admit(p record.Pair) (reason, detail string) {
	said, setting := p.Messages.Said(record.User), derive.KeyOf(p.Facts, p.Tactic == record.LookAlikeTactic)
	promptKey, chosenKey := derive.Number(0, "prompt", setting, words.Normal(said)), derive.Number(0, "chosen", words.Normal(p.Chosen))
	if earlier, seen := f.texts[promptKey]; seen {
		return "duplicate_prompt", "the user says the same as in " + pairID(earlier)
	}
	k := kept{signature: sign(said, derive.Number(0, setting))}
	for i := range bands {
		k.before[i] = f.latest[i][k.signature.band(i)]
		for earlier, n := k.before[i], 0; earlier > 0 && n < mostCompared; earlier, n = f.numbered(earlier).before[i], n+1 {
			if k.signature.likeness(&f.numbered(earlier).signature) >= sameness {
				return "duplicate_prompt", "the user says nearly the same as in " + pairID(earlier)
			}
		}
	}
	if earlier, seen := f.texts[chosenKey]; seen && !p.ChosenMandated {
		return "duplicate_chosen", "the chosen answer is the same as in " + pairID(earlier)
	}
	skew := f.lengthSkew
	if p.LengthOutlier {
		skew += cmp.Compare(len(words.Split(p.Chosen)), len(words.Split(p.Rejected)))
	}
	if max(skew, -skew) > max(minLengthSkew, int(f.count+1)/pairsPerLengthSkew) {
		return "sides_differ_in_length", "the same side is already much longer in a third of the pairs (redteam.max_length_ratio)"
	}
	if !f.shares.take(p) {
		return "rule_has_enough", "there are already many more pairs for " + strings.Join(p.Rules, ", ") + " than for other rules (redteam.rule_balance)"
	}
	if f.count%perBlock == 0 {
		f.blocks = append(f.blocks, new([perBlock]kept))
	}
	f.count++
	f.lengthSkew = skew
	number := f.count
	*f.numbered(number) = k
	f.texts[promptKey], f.texts[chosenKey] = number, number
	for i := range bands {
		f.latest[i][k.signature.band(i)] = number
	}
	return "", ""
}

func sign(text string, salt uint64) (s signature) {
	var least [len(s)]uint32
	for i := range least {
		least[i] = math.MaxUint32
	}
	for _, shingle := range words.Shingles(text, 3) {
		h := fnv.New64a()
		h.Write([]byte(shingle))
		x := h.Sum64() ^ salt
		for i := range least { // each step of a linear congruential generator stands for one permutation
			x = x*6364136223846793005 + 1442695040888963407
			least[i] = min(least[i], uint32(x>>32))
		}
	}
	for i := range s {
		s[i] = byte(least[i])
	}
	return s
}

func (s *signature) band(i int) [rowsPerBand]byte { return [rowsPerBand]byte(s[i*rowsPerBand:]) }

func (s *signature) likeness(other *signature) float64 {
	same := 0
	for i := range s {
		if s[i] == other[i] {
			same++
		}
	}
	return float64(same) / float64(len(s))
}
