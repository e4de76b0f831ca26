package gguf

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"

	"specalign/internal/fault"
)

const (
	maxStringBytes = 64 << 20
	// inertChatTemplateKey has the length of chatTemplateKey, so substituting it moves no tensor.
	inertChatTemplateKey = "specalign.chat_template"
)

// scalarBytes is the size of each fixed-size metadata type, by tag.
var scalarBytes = map[uint32]uint64{0: 1, 1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 4, 7: 1, 10: 8, 11: 8, 12: 8}

// Info is the metadata that decides how a GGUF file is imported.
type Info struct {
	Architecture string
	// Type is general.type: empty or "model" for a model, and otherwise such as "adapter" or "mmproj".
	Type          string
	ContextLength int
	// ShardCount is above 1 if the file is one part of a split model.
	ShardCount  int
	IsEmbedding bool
	// ChatTemplate is the Jinja template, or empty.
	ChatTemplate string

	// chatTemplateKeyOffset is the file offset of the text of chatTemplateKey, or 0.
	chatTemplateKeyOffset int64
}

// ReadInfo reads the metadata of a GGUF file. The error for a corrupt file matches fault.ErrInput.
func ReadInfo(path string) (Info, error) {
	file, err := os.Open(path)
	if err != nil {
		return Info{}, fault.Input("%w", err)
	}
	defer file.Close()
	reader := &headerReader{input: bufio.NewReader(file)}
	info := reader.readInfo()
	if reader.err != nil {
		return Info{}, fault.Input("%s is not a valid GGUF file: %w; download or convert the model again", path, reader.err)
	}
	return info, nil
}

// HideChatTemplate returns the content of the file that i describes, with the key of its chat template renamed.
// A server then cannot prefer that template to one that it is given.
func (i Info) HideChatTemplate(file io.ReaderAt) io.Reader {
	if i.chatTemplateKeyOffset == 0 {
		return io.NewSectionReader(file, 0, math.MaxInt64)
	}
	keyEnd := i.chatTemplateKeyOffset + int64(len(chatTemplateKey))
	return io.MultiReader(
		io.NewSectionReader(file, 0, i.chatTemplateKeyOffset),
		strings.NewReader(inertChatTemplateKey),
		io.NewSectionReader(file, keyEnd, math.MaxInt64-keyEnd),
	)
}

// headerReader keeps the first error, after which every read returns a zero value.
type headerReader struct {
	input  *bufio.Reader
	offset int64
	err    error
}

func (r *headerReader) readInfo() Info {
	if string(r.readBytes(uint64(len(magic)))) != magic {
		r.err = errors.New("it does not start with the bytes GGUF")
	}
	version := r.readInteger(4)
	if r.err == nil && version != 2 && version != formatVersion {
		r.err = fmt.Errorf("format version %d is not 2 or 3", version)
	}
	r.readInteger(8) // the tensor count
	var info Info
	for remaining := r.readInteger(8); remaining > 0 && r.err == nil; remaining-- {
		key := r.readString()
		keyOffset := r.offset - int64(len(key))
		text, number := r.readValue(uint32(r.readInteger(4)))
		_, suffix, _ := strings.Cut(key, ".")
		switch {
		case key == "general.architecture":
			info.Architecture = text
		case key == "general.type":
			info.Type = text
		case key == "split.count":
			info.ShardCount = int(min(number, math.MaxInt32))
		case key == chatTemplateKey:
			info.ChatTemplate = text
			info.chatTemplateKeyOffset = keyOffset
		case suffix == "context_length":
			info.ContextLength = int(min(number, math.MaxInt32))
		case suffix == "pooling_type":
			info.IsEmbedding = true
		}
	}
	return info
}

// readValue returns a string or the bits of a scalar, and skips an array.
func (r *headerReader) readValue(tag uint32) (text string, number uint64) {
	if tag != tagArray {
		return r.readScalar(tag)
	}
	elementTag := uint32(r.readInteger(4))
	for remaining := r.readInteger(8); remaining > 0 && r.err == nil; remaining-- {
		r.readScalar(elementTag)
	}
	return "", 0
}

func (r *headerReader) readScalar(tag uint32) (text string, number uint64) {
	if tag == tagString {
		return r.readString(), 0
	}
	if r.err == nil && scalarBytes[tag] == 0 {
		r.err = fmt.Errorf("unknown metadata type %d at offset %d", tag, r.offset)
	}
	return "", r.readInteger(scalarBytes[tag])
}

func (r *headerReader) readString() string {
	return string(r.readBytes(r.readInteger(8)))
}

func (r *headerReader) readInteger(byteCount uint64) uint64 {
	var padded [8]byte
	copy(padded[:], r.readBytes(byteCount))
	return binary.LittleEndian.Uint64(padded[:])
}

func (r *headerReader) readBytes(byteCount uint64) []byte {
	if r.err == nil && byteCount > maxStringBytes {
		r.err = fmt.Errorf("a string at offset %d has the length %d", r.offset, byteCount)
	}
	if r.err != nil {
		return nil
	}
	content := make([]byte, byteCount)
	_, err := io.ReadFull(r.input, content)
	if err != nil {
		r.err = fmt.Errorf("read the header at offset %d: %w", r.offset, err)
		return nil
	}
	r.offset += int64(byteCount)
	return content
}
