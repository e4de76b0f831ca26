package llm

import (
	"strings"
	"testing"

	"specalign/internal/record"
)

func TestIsPromptTruncated(t *testing.T) {
	const (
		english = "Passengers who cancelled within 24 hours receive a refund, unless the airline's policy says otherwise. " // 20 tokens
		chinese = "如果乘客在预订后的一天之内取消机票，航空公司应当全额退款。"                                                                           // 18 tokens
		russian = "Пассажиры получают полный возврат средств при отмене бронирования. "                                     // 14 tokens
	)
	for _, tc := range []struct {
		sentence                string
		repeatCount, tokenCount int
		isExact, expected       bool
	}{
		{english, 270, 2051, false, true}, // 5,400 tokens, cut to half the window
		{english, 150, 2044, false, true}, // 3,000 tokens
		{english, 150, 1700, false, true},
		{english, 150, 2400, true, true}, // an old turn was dropped
		{chinese, 300, 2051, false, true},
		{english, 150, 3000, true, false},
		{english, 102, 2044, true, false},
		{english, 102, 2051, true, false},
		{english, 204, 4090, true, false},
		{chinese, 114, 2051, true, false},
		{russian, 146, 2047, true, false},
		{english, 150, 40, false, false}, // a server that reports a constant
	} {
		messages := record.Conversation{}.With(record.User, strings.Repeat(tc.sentence, tc.repeatCount))
		if IsPromptTruncated(messages, tc.tokenCount, tc.isExact) != tc.expected {
			t.Errorf("%d tokens for %d times %q: expected %t", tc.tokenCount, tc.repeatCount, tc.sentence, tc.expected)
		}
	}
}
