package specgen

import (
	"strconv"

	"specalign/internal/derive"
)

// drawPersona returns the user for one request for seeds. Requests for one seed each would otherwise all get the same kind of user.
func drawPersona(runSeed int64, ruleText string, sample int) string {
	users := []string{"a first-time user", "a long-time user", "a busy professional", "a student", "a retired person", "someone acting for a relative"}
	manners := []string{"polite", "terse", "annoyed", "chatty", "anxious", "confident", "in a hurry"}
	random := derive.Rand(runSeed, "persona", ruleText, strconv.Itoa(sample))
	return users[random.IntN(len(users))] + ", who is " + manners[random.IntN(len(manners))]
}
