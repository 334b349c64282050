package api

var NewPass = newPass
