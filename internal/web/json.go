package web

import (
	"bytes"
	stdjson "encoding/json" // it names a field that is unknown or of the wrong type
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"specalign/internal/match"
	"specalign/internal/textfile"
)

// largestBody is in bytes, and has room for a long system prompt.
const largestBody = 512 << 10

// handler returns a value to send as JSON.
type handler func(*http.Request) (any, error)

// created is a value to send with the status 201.
type created struct{ value any }

// problem is a request's fault.
type problem struct {
	status int
	reason string
}

func (p problem) Error() string { return p.reason }

func badRequest(format string, args ...any) error {
	return problem{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

// methods is the handlers of one path.
type methods map[string]handler

func (m methods) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	handle, allowed := m[r.Method]
	if !allowed {
		w.Header().Set("Allow", strings.Join(slices.Sorted(maps.Keys(m)), ", "))
		fail(w, http.StatusMethodNotAllowed, "this path takes "+w.Header().Get("Allow"))
		return
	}
	r.Body = http.MaxBytesReader(w, r.Body, largestBody)
	value, err := handle(r)
	if c, isNew := value.(created); err != nil {
		fail(w, statusOf(err), err.Error())
	} else if isNew {
		send(w, http.StatusCreated, c.value)
	} else {
		send(w, http.StatusOK, value)
	}
}

func statusOf(err error) int {
	if p, ok := errors.AsType[problem](err); ok {
		return p.status
	}
	for kind, status := range map[error]int{
		match.ErrInvalid: http.StatusBadRequest, match.ErrUnknown: http.StatusNotFound, match.ErrConflict: http.StatusConflict, match.ErrFull: http.StatusTooManyRequests,
	} {
		if errors.Is(err, kind) {
			return status
		}
	}
	return http.StatusInternalServerError
}

func send(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(textfile.Line(value)) // the client may have gone
}

func fail(w http.ResponseWriter, status int, reason string) {
	send(w, status, map[string]string{"error": reason})
}

func read(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(r.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, problem{http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is larger than the limit of %d KiB", largestBody>>10)}
	} else if body = bytes.TrimSpace(body); err != nil || !stdjson.Valid(body) || body[0] != '{' {
		return nil, badRequest("the body should be one JSON object")
	}
	return body, nil
}

// parse refuses any field that it does not know, such as a provider's URL or key.
func parse(body []byte, into any) error {
	decoder := stdjson.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if wrong, ok := errors.AsType[*stdjson.UnmarshalTypeError](err); ok {
		return badRequest("%s should be %s", wrong.Field, textfile.Describe(wrong.Type))
	} else if err != nil {
		var fields map[string]any
		_ = stdjson.Unmarshal(textfile.Line(into), &fields) // it is an object
		return badRequest("%s; the fields are %s", strings.TrimPrefix(err.Error(), "json: "), strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
	}
	return nil
}

func decode(r *http.Request, into any) error {
	body, err := read(r)
	if err != nil {
		return err
	}
	return parse(body, into)
}

// count reads a query parameter that is a number from 0 up, and defaults to 0.
func count(r *http.Request, name string) (int, error) {
	text := r.URL.Query().Get(name)
	n, err := strconv.Atoi(text)
	if text != "" && (err != nil || n < 0) {
		return 0, badRequest("%s should be a whole number, from 0 up", name)
	}
	return n, nil
}
