package llm

import (
	"math/bits"
	"unicode"
	"unicode/utf8"

	"specalign/internal/record"
)

// IsPromptTruncated reports whether tokenCount, the prompt tokens that a server reports, is too low for messages.
// Ollama truncates a prompt without an error: it drops old turns, then cuts to the context window or to half of it.
// isExact states that tokenCount is known to come from a tokenizer, which allows a smaller tolerance.
func IsPromptTruncated(messages record.Conversation, tokenCount int, isExact bool) bool {
	const minContextWindow = 500 // a lower tokenCount comes from a server that does not count tokens
	if tokenCount < minContextWindow {
		return false
	}
	var size promptSize
	for _, message := range messages {
		size.addText(message.Content)
	}
	// No usual tokenizer merges pre-tokens, or averages more than 2.5 ideographs a token.
	lowerBound := size.preTokenCount + size.ideographCount*2/5
	estimate := size.otherRuneCount/4 + size.ideographCount*7/10
	if tokenCount < size.wordCount*9/10 || tokenCount < min(lowerBound, estimate)*3/4 || isExact && tokenCount < lowerBound*95/100 {
		return true
	}
	// A cut leaves a count near a power of two: up to num_keep/2 above it, or a few template tokens below it.
	const maxAbove, maxBelow = 16, 8
	window := 1 << bits.Len(uint(tokenCount-maxAbove-1))
	switch shortfall := window - tokenCount; {
	case window < 1024 || shortfall > maxBelow:
		return false
	case window >= 2048 && 0 <= shortfall && shortfall <= 2:
		return max(lowerBound*5/4, estimate) > tokenCount*5/4
	}
	return min(lowerBound, estimate) > tokenCount || estimate > tokenCount*7/5
}

// promptSize holds the tokenizer-independent measures of a prompt.
type promptSize struct {
	// wordCount counts whitespace-separated runs. preTokenCount counts runs of letters, of digits and of punctuation.
	wordCount, preTokenCount int
	// ideographCount counts the runes of scripts that are written without spaces between words.
	ideographCount, otherRuneCount int
}

type runeClass int

const (
	spaceClass runeClass = iota
	letterClass
	digitClass
	punctuationClass
	ideographClass
)

func classifyRune(r rune) runeClass {
	switch {
	case r <= ' ':
		return spaceClass
	case r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana):
		return ideographClass
	case unicode.IsLetter(r), r >= utf8.RuneSelf && unicode.IsMark(r):
		return letterClass
	case unicode.IsDigit(r):
		return digitClass
	}
	return punctuationClass
}

func (s *promptSize) addText(text string) {
	previous := spaceClass
	for _, r := range text {
		class := classifyRune(r)
		if previous == spaceClass && class != spaceClass {
			s.wordCount++
		}
		if class == ideographClass {
			s.ideographCount++
		} else {
			s.otherRuneCount++
		}
		joinsPunctuation := previous == punctuationClass && class == letterClass // "'s" and "_id" are one token each
		if class != previous && class != spaceClass && class != ideographClass && !joinsPunctuation {
			s.preTokenCount++
		}
		previous = class
	}
}
