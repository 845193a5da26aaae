#!/usr/bin/env bash
# Makes the shipped weights again, on the default bundle.
# DATA holds face-embeddings.npy and the train-* photos that docs/embeddings.md and docs/training.md credit.
set -euo pipefail
data=$(realpath "${1:?usage: remake_weights.sh DATA}")
cd "$(dirname "$0")/.."

ppe train atlas --image-set "$data/face-embeddings.npy" --out sdk/ppe_sdk/data/mobile.atlas.safetensors
ppe build
rm sdk/ppe_sdk/data/edits/*.safetensors
ppe train all --out sdk/ppe_sdk/data/edits
ppe train encoder --out models/ppe_models/data/mobile.encoder.safetensors

# The filters were trained with matplotlib's fonts, and the words and fonts of these Debian 12 packages:
#   wamerican fonts-breip fonts-bwht fonts-comic-neue fonts-dancingscript fonts-dejavu-core fonts-dkg-handwriting
#   fonts-dustin fonts-ecolier-court fonts-femkeklaver fonts-freefont-ttf fonts-humor-sans fonts-kaushanscript
#   fonts-kristi fonts-league-spartan fonts-leckerli-one fonts-liberation fonts-lobster fonts-open-sans
#   fonts-roboto-unhinted fonts-rufscript fonts-sjfonts fonts-tomsontalks
# The gates also had these:
#   fonts-bebas-neue fonts-cabin fonts-lato fonts-noto-cjk fonts-noto-core fonts-quicksand fonts-vollkorn
sources=("$data"/train-{flickr,imagenet-1000,imagenet-200})
ppe train gate "${sources[@]}" --out sdk/ppe_sdk/data/filters/robust.safetensors
gate_for() {
  local bundle
  bundle=$(mktemp -d)
  ppe build --generator none --clip "$1" --out "$bundle"
  ppe train gate "${sources[@]}" --examples "$2" --notes 0 --steps "$3" --bundle "$bundle" \
    --out "sdk/ppe_sdk/data/filters/robust.${1%/*}.safetensors"
  rm -r "$bundle"
}
gate_for ViT-B-16/openai 960 40
gate_for ViT-B-16-SigLIP2/webli 960 40
gate_for ViT-L-14/openai 480 12
for kind in forget-to-spell learn-to-spell; do
  ppe train projection "$kind" "${sources[@]}" --words /usr/share/dict/words \
    --out "sdk/ppe_sdk/data/filters/$kind.safetensors"
done

# The parser's masks are mended first, with DINOv2-small and SAM ViT-B.
masks=$(mktemp -d)
PYTHONPATH=training python -m parser_masks.mend "$data" "$masks"
parser() { ppe train parser "$masks/portraits" --backdrops "$masks/backdrops" "$@"; }
parser --out "$masks/first.safetensors"
parser --start "$masks/first.safetensors" --steps 4000 --out models/ppe_models/data/parser.safetensors
rm -r "$masks"

# Every sixteenth portrait is left out, to judge the restorer by.
faces=$(mktemp -d)
printf '%s\n' "$data"/train-portraits/*.jpg | awk 'NR % 16 != 4' | while read -r file; do
  ln -s "$file" "$faces/a${file##*/}"
done
printf '%s\n' "$data"/train-generated/*.jpg | awk 'NR <= 150' | while read -r file; do
  ln -s "$file" "$faces/b${file##*/}"
done
ppe train portraits "$faces" --out "$faces/portraits.safetensors"
ppe train restorer "$faces/portraits.safetensors" --light --steps 9000 --out models/ppe_models/data/restorer.safetensors
rm -r "$faces"

# The reader's words are those of Debian 12's wamerican.
ppe train reader --words /usr/share/dict/words --out sdk/ppe_sdk/data/reader.safetensors \
  --held-out tests/sdk/editing/requests/held_out.tsv --held-out "$data/../cases/requests.tsv"
