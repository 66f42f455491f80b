package cli

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
)

// writeJSON gives each key a line, but keeps a list of numbers on one: a path may
// have a million of them.
func writeJSON(w io.Writer, value any) error {
	var flat bytes.Buffer
	encoder := json.NewEncoder(&flat)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	text, laidOut := flat.Bytes(), make([]byte, 0, flat.Len()+4096)
	// broken says, for each open bracket, whether its entries have lines of their own.
	var broken []bool
	quoted := false
	newLine := func() { laidOut = append(append(laidOut, '\n'), strings.Repeat("  ", len(broken))...) }
	for i := 0; i < len(text); i++ {
		c := text[i]
		if !quoted && (c == '}' || c == ']') {
			wasBroken := broken[len(broken)-1]
			if broken = broken[:len(broken)-1]; wasBroken {
				newLine()
			}
		}
		switch laidOut = append(laidOut, c); {
		case c == '\\':
			i++
			laidOut = append(laidOut, text[i])
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			if broken = append(broken, c == '{' && text[i+1] != '}' || text[i+1] == '{'); broken[len(broken)-1] {
				newLine()
			}
		case c == ',' && broken[len(broken)-1]:
			newLine()
		case c == ':' || c == ',':
			laidOut = append(laidOut, ' ')
		}
	}
	_, err := w.Write(laidOut)
	return err
}
