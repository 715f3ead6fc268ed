// Command live serves a page that follows a stream with EventSource and appends
// to it with fetch. All the logic is in index.html: this program only hands it out.
//
//	weir serve --http-origins http://localhost:8080
//	go run ./examples/live
package main

import (
	_ "embed"
	"flag"
	"html/template"
	"log"
	"net/http"
	"time"
)

//go:embed index.html
var source string

var page = template.Must(template.New("page").Parse(source))

func main() {
	listen := flag.String("listen", "localhost:8080", "address to serve the page on")
	gateway := flag.String("gateway", "http://localhost:8379", "URL of Weir's HTTP port")
	flag.Parse()
	log.Printf("open http://%s, with Weir started as: weir serve --http-origins http://%[1]s", *listen)
	server := http.Server{Addr: *listen, Handler: handler(*gateway), ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}

func handler(gateway string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := page.Execute(w, gateway); err != nil {
			log.Print(err)
		}
	}
}
