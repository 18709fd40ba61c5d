package fsm

import (
	"github.com/berth/berth/fsm/internal/copies"
	"github.com/berth/berth/fsm/model"
)

// Programs returns, by name, the text of each shell script that berth may run in a database pod.
func Programs() map[string]string { return copies.Programs() }

// CommandOf returns the command line of an Exec.
func CommandOf(e model.Exec) []string { return copies.CommandOf(e) }

// AnswerOf parses the output of a question.
func AnswerOf(question model.Exec, output string) model.Answer {
	return copies.AnswerOf(question, output)
}

// FaultOf says, in berth's own words, why a program that gave this output has failed.
func FaultOf(output string) string { return copies.FaultOf(output) }
