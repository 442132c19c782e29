package main

import (
	"crypto/rand"

	"github.com/assaybot/assay/internal/testkit/githubtest"
)

const basket = `"""Prices are in cents."""


def total(prices):
    return sum(prices)
`

const basketTest = `import basket


def test_total():
    assert basket.total([250, 150]) == 400
`

func openSample(github *githubtest.Server) *githubtest.Pull {
	repo := github.CreateRepo("acme/shop", githubtest.Files{"basket.py": basket, "test_basket.py": basketTest})
	// Made up on each run, so that this file holds nothing that looks like a key.
	key := "sk_live_" + rand.Text()
	return repo.OpenPull(githubtest.NewPull{
		Title: "Show the average price of a basket",
		Body:  "The basket page shows the average price of its items. Also sets up the payment client.",
		Files: githubtest.Files{
			"basket.py": basket + "\n\ndef average(prices):\n    return total(prices) // len(prices)\n",
			"payments.py": "STRIPE_KEY = \"" + key + "\"\n\n\ndef headers():\n" +
				"    return {\"Authorization\": \"Bearer \" + STRIPE_KEY}\n",
			"test_basket.py": basketTest + "\n\ndef test_average():\n    assert basket.average([250, 150]) == 200\n",
		},
	})
}
