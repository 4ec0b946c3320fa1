#!/usr/bin/env bash
# The whole pipeline on M-OrgaQuant with 15 labels: time, peak memory and scores.
#   benchmarks/m_orgaquant.sh DATA [MINUTES]
# DATA holds labeled-15.json, test.json and unlabeled/. Needs orgatk and GNU time on the PATH.
set -euo pipefail
data=$1 minutes=${2:-30} out=results/m-orgaquant

env time -f 'run: %E elapsed, %M kB at peak' \
    orgatk run "$data/labeled-15.json" --unlabeled "$data/unlabeled" --minutes "$minutes" -o $out

echo "On the test images:"
orgatk eval "$data/test.json" --model $out/teacher.safetensors --model $out/student.safetensors
echo "On the synthetic images, against the masks that they were drawn from:"
orgatk eval $out/synth.h5 --model $out/teacher.safetensors
