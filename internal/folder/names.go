package folder

// The files that one package writes and another reads.
const (
	Episodes = "episodes.jsonl"
	Pairs    = "pairs.jsonl"
	Summary  = "summary.json"
	Report   = "report.html"
	// An evaluation has a folder under Evals, with Answers, and an experiment has one under Arenas, with Meta and Rounds.
	Evals   = "eval"
	Answers = "answers.jsonl"
	Arenas  = "arena"
	Meta    = "meta.json"
	Rounds  = "rounds.jsonl"
)
