package ui

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"specalign/internal/record"
)

func number(n int) string { return humanize.Comma(int64(n)) }

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

func dollars(amount float64) string {
	if amount > 0 && amount < 0.1 {
		return fmt.Sprintf("$%.4f", amount)
	}
	return fmt.Sprintf("$%.2f", amount)
}

// spending never shows an unknown price as zero.
func spending(t record.Total) string {
	text := count(t.Calls, "call") + ", " + count(t.Tokens, "token") + ", "
	if len(t.Unpriced) == 0 {
		return text + dollars(t.Cost)
	}
	if t.Cost > 0 {
		text += dollars(t.Cost) + " and "
	}
	return text + "an unknown cost for " + strings.Join(t.Unpriced, ", ") + " (set prices.MODEL)"
}

// sizes lists the amounts that are not zero.
func sizes(rules, specs, seeds int) string {
	var parts []string
	for i, n := range []int{rules, specs, seeds} {
		if n > 0 {
			parts = append(parts, count(n, []string{"rule", "spec", "seed"}[i]))
		}
	}
	return strings.Join(parts, ", ")
}

func inWords(reason string) string { return strings.ReplaceAll(reason, "_", " ") }
