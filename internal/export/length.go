package export

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/tiktoken-go/tokenizer/codec"

	"specalign/internal/record"
)

// The model's own tokenizer and chat template are unknown, so a length is meant to err on the long side.
const (
	// marginPercent is for a vocabulary that suits the text less well.
	marginPercent = 15
	// perTurn is for a template's markers, and perRow for the system prompt or date that some templates add.
	perTurn, perRow = 6, 32
	// lengthStep is what a suggested limit is a multiple of.
	lengthStep = 64
)

// Lengths compares the rows with a trainer's limit. Every figure is in tokens, and includes the margin.
type Lengths struct {
	Trainer string `json:"trainer"`
	// Setting is the trainer's name for its limit, or empty if that cannot be changed.
	Setting string `json:"setting"`
	// Default is nil if it is the model's own context.
	Default     *int `json:"default"`
	OverDefault int  `json:"rows_over_default"`
	Longest     int  `json:"longest_row"`
	// KeepsAll is a limit that no row exceeds.
	KeepsAll      int `json:"max_length"`
	MarginPercent int `json:"margin_percent"`
}

func newLengths(f Format) Lengths {
	l := Lengths{Trainer: f.trainer, Setting: f.setting, MarginPercent: marginPercent}
	if f.limit > 0 {
		l.Default = &f.limit
	}
	return l
}

func (l *Lengths) add(tokens int) {
	if l.Default != nil && tokens > *l.Default {
		l.OverDefault++
	}
	l.Longest = max(l.Longest, tokens)
	l.KeepsAll = (l.Longest + lengthStep - 1) / lengthStep * lengthStep
}

// Advice says in words how the rows fit, for the terminal and the card alike.
func (l Lengths) Advice() string {
	number := func(n int) string { return humanize.Comma(int64(n)) }
	over := number(l.OverDefault) + " rows"
	if l.OverDefault == 1 {
		over = "1 row"
	}
	keep := fmt.Sprintf("%s=%d keeps them all.", l.Setting, l.KeepsAll)
	switch {
	case l.Default == nil:
		return fmt.Sprintf("%s drops rows that exceed the model's context, by default. %s", l.Trainer, keep)
	case l.Setting == "":
		return fmt.Sprintf("%s may exceed %s's fixed limit of %s tokens.", over, l.Trainer, number(*l.Default))
	case l.OverDefault == 0:
		return fmt.Sprintf("No row exceeds the default of %s tokens in %s. %s", number(*l.Default), l.Trainer, keep)
	}
	return fmt.Sprintf("%s may exceed the default of %s tokens in %s, and be cut or dropped. %s", over, number(*l.Default), l.Trainer, keep)
}

// counter estimates lengths with GPT-2's vocabulary. It is the smallest to build in, and few models need more tokens for a text.
type counter struct {
	codec *codec.Codec
	// systems remembers the lines of system prompts, which are most of the text and recur from row to row.
	systems map[string]int
}

func newCounter() *counter { return &counter{codec.NewR50kBase(), map[string]int{}} }

// row returns the length of a prompt with the longest of its answers.
func (c *counter) row(prompt record.Conversation, answers []string) int {
	tokens := 0
	for _, a := range answers {
		tokens = max(tokens, c.text(a))
	}
	for _, m := range prompt {
		if m.Role == record.System {
			tokens += c.system(m.Content)
		} else {
			tokens += c.text(m.Content)
		}
	}
	return tokens*(100+marginPercent)/100 + perTurn*(len(prompt)+1) + perRow
}

func (c *counter) system(text string) (tokens int) {
	const remembered = 1 << 14
	if len(c.systems) > remembered {
		clear(c.systems)
	}
	for line := range strings.Lines(text) {
		n, seen := c.systems[line]
		if !seen {
			n = c.text(line)
			c.systems[line] = n
		}
		tokens += n
	}
	return tokens
}

func (c *counter) text(text string) int {
	tokens, err := c.codec.Count(text)
	if err != nil {
		return len(text) // no tokenizer needs more than a token a byte
	}
	for _, r := range text {
		if unicode.IsDigit(r) { // many models spend a token on each
			tokens++
		}
	}
	return tokens
}
