package gpio

import "errors"

func openChip(string) (chip, error) {
	return nil, errors.New("GPIO chips need Linux; attach a serial board and add it to peripherals.boards")
}
