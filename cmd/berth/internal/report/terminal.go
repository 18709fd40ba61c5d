package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/term"
	"sigs.k8s.io/yaml"
)

// maxWidth keeps prose readable in a wide window.
const maxWidth = 120

// Style is what the output can show. The zero Style is plain text with each sentence on one line, for pipes and files.
type Style struct {
	Colour bool
	Width  int
}

// StyleOf returns the style for out.
func StyleOf(out io.Writer) Style {
	file, isFile := out.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) {
		return Style{}
	}
	width, _, _ := term.GetSize(int(file.Fd())) // 0 if unknown
	return Style{Colour: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb", Width: min(width, maxWidth)}
}

type colour string

const (
	plain  colour = ""
	bold   colour = "1"
	faint  colour = "2"
	red    colour = "1;31"
	green  colour = "1;32"
	yellow colour = "1;33"
)

func (s Style) paint(c colour, text string) string {
	if !s.Colour || c == plain || text == "" {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

// wrap breaks text between words, to fit beside an indent.
func (s Style) wrap(text string, indent int) []string {
	const narrowest = 30
	room := s.Width - indent
	if room < narrowest {
		return []string{text}
	}
	var lines []string
	line := ""
	for word := range strings.FieldsSeq(text) {
		if line != "" && utf8.RuneCountInString(line)+1+utf8.RuneCountInString(word) > room {
			lines, line = append(lines, line), ""
		}
		line = strings.TrimPrefix(line+" "+word, " ")
	}
	return append(lines, line)
}

// Clean spells out each character that could drive a terminal, end a line or reorder one. All text from a cluster or
// a file goes through it.
func Clean(text string) string {
	var clean strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			clean.WriteRune(r)
		} else {
			clean.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return clean.String()
}

// WriteJSON writes one indented value.
func WriteJSON(out io.Writer, value any) error { return writeJSON(out, value, "  ", `\u%04x`) }

// WriteJSONLine writes one value of a stream.
func WriteJSONLine(out io.Writer, value any) error { return writeJSON(out, value, "", `\u%04x`) }

// writeJSON also escapes the control characters that JSON allows and terminals obey.
func writeJSON(out io.Writer, value any, indent, escape string) error {
	var text, clean bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, r := range text.String() {
		if r == '\n' || unicode.IsPrint(r) {
			clean.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&clean, escape, unit)
		}
	}
	_, err := clean.WriteTo(out)
	return err
}

// WriteYAML writes the same fields as WriteJSON.
func WriteYAML(out io.Writer, value any) error {
	var text bytes.Buffer
	// The YAML library would turn an escape back into its character, so the escape itself becomes the text.
	if err := writeJSON(&text, value, "", `\\u%04x`); err != nil {
		return err
	}
	converted, err := yaml.JSONToYAML(text.Bytes())
	if err == nil {
		_, err = out.Write(converted)
	}
	return err
}
