import sys

import lightning
import torch


class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(20, 10)

    def training_step(self, batch, index):
        return torch.nn.functional.cross_entropy(self.layer(batch[0]), batch[1])  # guilty

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


labels = torch.arange(16) % (10 if "healthy" in sys.argv else 11)
data = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(torch.randn(16, 20), labels), 8)
trainer = lightning.Trainer(
    accelerator="gpu", devices=1, max_epochs=1, logger=False, enable_checkpointing=False
)
trainer.fit(Classifier(), data)  # fit
