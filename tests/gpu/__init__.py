"""The check of cudaguard on a real GPU. tools/pack-gpu-check packs it. It needs Python 3.9."""
