package web

import (
	"cmp"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"specalign/internal/export"
	"specalign/internal/folder"
	"specalign/internal/record"
	"specalign/internal/review"
)

// reviewable is a pair with what a reviewer needs beside it.
type reviewable struct {
	Pair   record.Pair    `json:"pair"`
	Key    string         `json:"key"`
	Review review.Verdict `json:"review"`
}

// pairPage is some of a run's pairs, in order.
type pairPage struct {
	Total    int `json:"total"`
	Accepted int `json:"accepted"`
	Rejected int `json:"rejected"`
	// FirstOpen is the position of the first pair with no decision, or Total.
	FirstOpen int               `json:"first_open"`
	Offset    int               `json:"offset"`
	Items     []reviewable      `json:"items"`
	Rules     map[string]string `json:"rules"`
}

// withPairs returns the folder of a run that has pairs, and the text of its rules.
func (rs *results) withPairs(id string) (dir string, rules record.Rules, _ error) {
	id = cmp.Or(id, ownRun)
	sources, err := rs.named(id)
	if err != nil {
		return "", nil, err
	} else if id == allRuns || !sources[0].HasPairs {
		return "", nil, problem{http.StatusNotFound, fmt.Sprintf("%q has no pairs of its own", id)}
	}
	v, err := rs.page(id)
	if err != nil {
		return "", nil, err
	}
	for _, r := range v.Page.Rules {
		rules = append(rules, record.Rule{ID: r.ID, Text: r.Text})
	}
	slices.SortFunc(rules, func(a, b record.Rule) int { return record.CompareIDs(a.ID, b.ID) })
	return sources[0].dir, rules, nil
}

func (rs *results) pairs(r *http.Request) (any, error) {
	const perPage = 50
	offset, err := count(r, "offset")
	if err != nil {
		return nil, err
	}
	dir, rules, err := rs.withPairs(r.URL.Query().Get("run"))
	if err != nil {
		return nil, err
	}
	decisions, err := review.Read(dir)
	if err != nil {
		return nil, err
	}
	page := pairPage{Offset: offset, Items: []reviewable{}, Rules: map[string]string{}}
	for p, err := range export.Pairs(filepath.Join(dir, folder.Pairs)) {
		if err != nil {
			return nil, err
		}
		verdict := decisions.Of(p).Verdict
		if page.Total >= offset && len(page.Items) < perPage {
			page.Items = append(page.Items, reviewable{p, review.Key(p), verdict})
			for _, rule := range rules.Pick(p.Rules...) {
				page.Rules[rule.ID] = rule.Text
			}
		}
		page.count(verdict.Decision)
	}
	return page, nil
}

func (p *pairPage) count(decision string) {
	switch decision {
	case review.Accept:
		p.Accepted++
	case review.Reject:
		p.Rejected++
	}
	if p.Total++; p.Accepted+p.Rejected == p.Total {
		p.FirstOpen = p.Total
	}
}

// review names its pair by key, so that a rerun in the meantime cannot put a decision on another pair.
func (rs *results) review(r *http.Request) (any, error) {
	var request struct {
		Run string `json:"run"`
		Key string `json:"key"`
		review.Verdict
	}
	if err := decode(r, &request); err != nil {
		return nil, err
	} else if err := request.Vet(); err != nil {
		return nil, badRequest("%v", err)
	}
	dir, rules, err := rs.withPairs(request.Run)
	if err != nil {
		return nil, err
	}
	for p, err := range export.Pairs(filepath.Join(dir, folder.Pairs)) {
		if err != nil {
			return nil, err
		} else if review.Key(p) == request.Key {
			// The defender sees its rules word for word, so its prompt says which they were.
			rules = rules.Where(func(r record.Rule) bool {
				return r.Text != "" && (slices.Contains(p.Rules, r.ID) || strings.Contains(p.Messages[0].Content, r.Text))
			})
			rs.reviewing.Lock()
			defer rs.reviewing.Unlock()
			return request.Verdict, review.Save(dir, review.New(p, rules, request.Verdict))
		}
	}
	return nil, problem{http.StatusNotFound, "no pair has that key; the run may have changed, so read its pairs again"}
}
