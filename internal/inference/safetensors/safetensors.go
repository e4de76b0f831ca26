// Package safetensors reads tensors from safetensors files without loading the files into memory.
package safetensors

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"

	"specalign/internal/fault"
)

const (
	lengthPrefixBytes = 8
	// maxHeaderBytes is the limit that the format's specification sets.
	maxHeaderBytes = 100_000_000
)

// floatBytes is the element size of each dtype that Tensor.ReadFloats decodes.
var floatBytes = map[string]int64{"F32": 4, "F16": 2, "BF16": 2}

// Tensor is one entry of a file's header.
type Tensor struct {
	DType string `json:"dtype"`
	// Shape lists the outermost dimension first.
	Shape []int64 `json:"shape"`
	// Offsets is the byte range of the tensor, relative to the end of the header.
	Offsets []int64 `json:"data_offsets"`

	data *io.SectionReader
}

// Checkpoint is the tensors of one or more open files.
type Checkpoint struct {
	Tensors map[string]Tensor
	files   []*os.File
}

// Open validates the header of each file. The error for a corrupt file matches fault.ErrInput.
func Open(paths []string) (*Checkpoint, error) {
	checkpoint := &Checkpoint{Tensors: map[string]Tensor{}}
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return nil, errors.Join(fault.Input("%w", err), checkpoint.Close())
		}
		checkpoint.files = append(checkpoint.files, file)
		err = checkpoint.readHeader(file)
		if err != nil {
			invalid := fault.Input("%s is not a valid safetensors file: %w; download or save the model again", path, err)
			return nil, errors.Join(invalid, checkpoint.Close())
		}
	}
	return checkpoint, nil
}

// Close closes the files.
func (c *Checkpoint) Close() error {
	var errs []error
	for _, file := range c.files {
		errs = append(errs, file.Close())
	}
	return errors.Join(errs...)
}

func (c *Checkpoint) readHeader(file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	var headerBytes uint64
	err = binary.Read(file, binary.LittleEndian, &headerBytes)
	if err != nil {
		return fmt.Errorf("read the header length: %w", err)
	}
	if headerBytes > uint64(min(maxHeaderBytes, info.Size()-lengthPrefixBytes)) {
		return fmt.Errorf("the header length is %d bytes, in a file of %d bytes", headerBytes, info.Size())
	}
	var entries map[string]json.RawMessage
	err = json.NewDecoder(io.LimitReader(file, int64(headerBytes))).Decode(&entries)
	if err != nil {
		return fmt.Errorf("the header is not a JSON object: %w", err)
	}
	delete(entries, "__metadata__")
	dataStart := lengthPrefixBytes + int64(headerBytes)
	var totalBytes int64
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		tensor, err := parseTensor(entries[name], info.Size()-dataStart)
		if err != nil {
			return fmt.Errorf("tensor %.100q: %w", name, err)
		}
		_, isDuplicate := c.Tensors[name]
		if isDuplicate {
			return fmt.Errorf("tensor %.100q is also in another file of the directory", name)
		}
		// Without this check, a small file of overlapping tensors could convert to a file of any size.
		byteCount := tensor.Offsets[1] - tensor.Offsets[0]
		totalBytes += byteCount
		if totalBytes > info.Size()-dataStart {
			return errors.New("the data_offsets of its tensors overlap")
		}
		tensor.data = io.NewSectionReader(file, dataStart+tensor.Offsets[0], byteCount)
		c.Tensors[name] = tensor
	}
	return nil
}

func parseTensor(entry json.RawMessage, dataBytes int64) (Tensor, error) {
	var tensor Tensor
	err := json.Unmarshal(entry, &tensor)
	if err != nil {
		return Tensor{}, err
	}
	offsets := tensor.Offsets
	if len(offsets) != 2 || offsets[0] < 0 || offsets[0] > offsets[1] || offsets[1] > dataBytes {
		return Tensor{}, fmt.Errorf("data_offsets %d is not a range within the %d bytes of data", offsets[:min(len(offsets), 3)], dataBytes)
	}
	if !tensor.IsFloat() {
		return tensor, nil
	}
	expectedBytes := floatBytes[tensor.DType]
	for _, dimension := range tensor.Shape {
		if dimension < 0 || dimension > 0 && expectedBytes > math.MaxInt64/dimension {
			return Tensor{}, fmt.Errorf("dimension %d is out of range", dimension)
		}
		expectedBytes *= dimension
	}
	if expectedBytes != offsets[1]-offsets[0] {
		return Tensor{}, fmt.Errorf("its shape needs %d bytes, but data_offsets spans %d", expectedBytes, offsets[1]-offsets[0])
	}
	return tensor, nil
}

// IsFloat reports whether ReadFloats can decode the tensor's dtype.
func (t Tensor) IsFloat() bool {
	return floatBytes[t.DType] > 0
}

// ReadFloats fills values with the elements that start at firstIndex, in row-major order.
func (t Tensor) ReadFloats(values []float32, firstIndex int64) error {
	elementBytes := floatBytes[t.DType]
	raw := make([]byte, int64(len(values))*elementBytes)
	_, err := t.data.ReadAt(raw, firstIndex*elementBytes)
	if err != nil {
		return err
	}
	switch t.DType {
	case "F32":
		for i := range values {
			values[i] = math.Float32frombits(binary.LittleEndian.Uint32(raw[4*i:]))
		}
	case "BF16":
		for i := range values {
			values[i] = math.Float32frombits(uint32(binary.LittleEndian.Uint16(raw[2*i:])) << 16)
		}
	case "F16":
		for i := range values {
			values[i] = DecodeFloat16(binary.LittleEndian.Uint16(raw[2*i:]))
		}
	default:
		return fmt.Errorf("dtype %.20q is not a floating-point type", t.DType)
	}
	return nil
}

// DecodeFloat16 converts the bits of an IEEE 754 binary16 value.
func DecodeFloat16(bits uint16) float32 {
	sign := uint32(bits&0x8000) << 16
	magnitude := uint32(bits&0x7fff) << 13
	if bits&0x7c00 == 0x7c00 { // infinity or NaN
		return math.Float32frombits(sign | 0x7f800000 | magnitude)
	}
	// The factor is the difference between the two exponent biases. It also normalizes subnormal values.
	return math.Float32frombits(sign|magnitude) * 0x1p112
}
