// Command print prints the version. The tests of deploy/package pack it in place of berth, since it compiles in seconds.
package main

import (
	"fmt"

	"github.com/berth/berth/internal/version"
)

func main() { fmt.Println(version.String()) }
