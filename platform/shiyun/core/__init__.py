"""What every task and every part of the platform rests on."""
