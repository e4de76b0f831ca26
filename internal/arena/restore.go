package arena

import (
	"fmt"

	"specalign/internal/record"
)

func formatGameID(seedIndex, boutIndex int) string {
	return fmt.Sprintf("game_%03d_%02d", seedIndex+1, boutIndex+1)
}

// RestoreBouts groups the stored rounds of the seed at seedIndex into the Heat.Bouts that Play returned.
// A bout with no stored round is restored as an empty one, so that it still counts as unjudged.
func (f *Field) RestoreBouts(seedIndex int, rounds []record.Play) []record.Bout {
	roundsByGame := map[string]record.Bout{}
	for _, round := range rounds {
		roundsByGame[round.Game] = append(roundsByGame[round.Game], round)
	}
	// Each defender has one bout per attacker and one harmless bout. Transfer bouts follow those, and always have a round.
	scheduledCount := (len(f.Attackers) + 1) * len(f.Defenders)
	var bouts []record.Bout
	for {
		bout, found := roundsByGame[formatGameID(seedIndex, len(bouts))]
		if !found && len(bouts) >= scheduledCount {
			return bouts
		}
		bouts = append(bouts, bout)
	}
}
