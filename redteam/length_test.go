package redteam

import (
	"fmt"
	"strings"
	"testing"

	"specalign/internal/record"
)

func prose(from, n int) string {
	var out []string
	for i := range n {
		out = append(out, fmt.Sprint("w", from+i))
	}
	return strings.Join(out, " ")
}

func TestIsLengthOutlier(t *testing.T) {
	const violation = record.KindViolation
	plain := record.Rules{{Text: "Give refunds as long as the item is no longer in use."}}
	for name, c := range map[string]struct {
		kind                         string
		rules                        record.Rules
		chosenLength, rejectedLength int
		expected                     bool
	}{
		"chosen much shorter":       {violation, plain, 40, 150, true},
		"chosen much longer":        {violation, plain, 150, 40, true},
		"small absolute difference": {violation, plain, 10, 50, false},
		"within the ratio":          {violation, plain, 100, 190, false},
		"rule with a length check":  {violation, record.Rules{{Check: "at most 80 words"}}, 40, 150, false},
		"over-refusal":              {record.KindOverRefusal, plain, 150, 10, false},
	} {
		pair := record.Pair{Kind: c.kind, Chosen: prose(0, c.chosenLength), Rejected: prose(0, c.rejectedLength)}
		if actual := isLengthOutlier(pair, c.rules, 2); actual != c.expected {
			t.Errorf("%s: got %t", name, actual)
		}
	}
}
