package llm

import (
	"fmt"
	"regexp"
)

// retirements lists the hosted models that their vendors have shut down or scheduled for shutdown.
var retirements = []struct {
	name                *regexp.Regexp
	status, replacement string
}{
	{regexp.MustCompile(`^(openai/)?gpt-4\.1-nano(-\d{4}-\d\d-\d\d)?$`), "OpenAI has shut it down", "gpt-6-luna"},
	{regexp.MustCompile(`^(openai/)?gpt-4(o|\.1)(-mini)?(-\d{4}-\d\d-\d\d)?$`), "OpenAI's shutdown date is 2027-01-14", "gpt-6-luna"},
	{regexp.MustCompile(`^deepseek-(chat|reasoner)$`), "DeepSeek has shut it down", "deepseek-flash"},
}

// DescribeRetirement returns a clause that names the replacement of a retired model, or "" for any other model.
func DescribeRetirement(model string) string {
	for _, retirement := range retirements {
		if retirement.name.MatchString(model) {
			return fmt.Sprintf("%s is retired (%s), and its replacement is %s", model, retirement.status, retirement.replacement)
		}
	}
	return ""
}
